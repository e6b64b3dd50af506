package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"raftmq/internal/localcluster"
)

const (
	loopback = "127.0.0.1"
	// stopGrace is how long the nodes have to stop cleanly, with a deep queue.
	stopGrace = 2 * time.Minute
	// quotedLogBytes is how much of a failed server's output an error gives.
	quotedLogBytes = 1000
	// guardScript kills its process group when its input ends, as the kernel sees
	// to however this program ends. A group with a frozen member is sent SIGHUP then.
	guardScript = `trap '' HUP; read -r _; kill -s KILL 0`
)

// servers are the processes of a peer's cluster. They are in the process group
// of a guard, so that none outlives this program.
type servers struct {
	dir       string
	ports     []int
	portGuard io.Closer
	guard     *exec.Cmd
	lifeline  io.Closer // the guard's input
	// command makes a node's command, which must not fork the server.
	command func(node int) *exec.Cmd
	nodes   [nodeCount]*process
	all     []*process
}

type process struct {
	cmd     *exec.Cmd
	logPath string
	exited  chan struct{}
	ended   bool // by this program
}

func newServers(dir string) (s *servers, err error) {
	s = &servers{dir: dir, guard: exec.Command("sh", "-c", guardScript)}
	s.guard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if s.ports, s.portGuard, err = localcluster.ReservePorts(); err != nil {
		return nil, err
	}
	if s.lifeline, err = s.guard.StdinPipe(); err == nil {
		err = s.guard.Start()
	}
	if err != nil {
		return nil, errors.Join(err, s.portGuard.Close())
	}
	return s, nil
}

func nodeName(node int) string { return fmt.Sprintf("n%d", node+1) }

// nodeNamed is the reverse of nodeName.
func nodeNamed(name string) (int, error) {
	for node := range nodeCount {
		if nodeName(node) == name {
			return node, nil
		}
	}
	return 0, fmt.Errorf("the leader is %q, which is none of the nodes", name)
}

func (s *servers) clientAddress(node int) string { return address(s.ports[node]) }
func (s *servers) peerPort(node int) int         { return s.ports[nodeCount+node] }
func (s *servers) sparePort() int                { return s.ports[2*nodeCount] }
func (s *servers) configFile(node int) string    { return s.DataDir(node) + ".conf" }

func address(port int) string { return fmt.Sprintf("%s:%d", loopback, port) }

// startNodes writes each node's configuration, and starts it.
func (s *servers) startNodes(config func(node int) string) error {
	for node := range nodeCount {
		if err := os.WriteFile(s.configFile(node), []byte(config(node)), 0o600); err != nil {
			return err
		}
		if err := s.Restart(node); err != nil {
			return err
		}
	}
	return nil
}

// guarded has a command run in the cluster's folder and process group.
func (s *servers) guarded(cmd *exec.Cmd) *exec.Cmd {
	cmd.Dir = s.dir
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: s.guard.Process.Pid}
	return cmd
}

func (s *servers) spawn(name string, cmd *exec.Cmd) (*process, error) {
	p := &process{cmd: s.guarded(cmd), logPath: filepath.Join(s.dir, name+".log"), exited: make(chan struct{})}
	log, err := os.Create(p.logPath)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = cmd.Wait() // ProcessState has the result
		close(p.exited)
	}()
	s.all = append(s.all, p)
	return p, nil
}

func (p *process) end(signal syscall.Signal) {
	p.ended = true
	_ = p.cmd.Process.Signal(signal) // fails only when the process has ended
}

// failure quotes the last words of a server that has ended by itself.
func (s *servers) failure() error {
	for _, p := range s.all {
		select {
		case <-p.exited:
			if !p.ended {
				log, _ := os.ReadFile(p.logPath) // without it, the exit status must do
				log = bytes.TrimSpace(log[max(len(log)-quotedLogBytes, 0):])
				return fmt.Errorf("%s ended with %v: %s", filepath.Base(p.cmd.Path), p.cmd.ProcessState, log)
			}
		default:
		}
	}
	return nil
}

func (s *servers) Len() int                { return nodeCount }
func (s *servers) PID(node int) int        { return s.nodes[node].cmd.Process.Pid }
func (s *servers) DataDir(node int) string { return filepath.Join(s.dir, nodeName(node)) }
func (s *servers) Freeze(node int) error   { return s.nodes[node].cmd.Process.Signal(syscall.SIGSTOP) }

func (s *servers) Kill(node int) {
	if p := s.nodes[node]; p != nil {
		p.end(syscall.SIGKILL)
		<-p.exited
	}
}

func (s *servers) Restart(node int) (err error) {
	s.Kill(node)
	s.nodes[node], err = s.spawn(nodeName(node), s.command(node))
	return err
}

func (s *servers) StopAll() error {
	for _, p := range s.nodes {
		p.end(syscall.SIGTERM)
	}
	deadline := time.After(stopGrace)
	for node, p := range s.nodes {
		select {
		case <-p.exited:
		case <-deadline:
			return fmt.Errorf("node %s did not stop within %v", nodeName(node), stopGrace)
		}
	}
	return nil
}

func (s *servers) Close() error {
	err := s.lifeline.Close()
	_ = s.guard.Wait() // it kills itself with the others
	for _, p := range s.all {
		p.end(syscall.SIGKILL) // in case it has left the group
		<-p.exited
	}
	return errors.Join(err, s.portGuard.Close())
}
