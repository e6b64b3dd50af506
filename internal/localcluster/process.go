package localcluster

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// stopGrace is how long a node has to stop cleanly before it is killed.
const stopGrace = 15 * time.Second

// process is one run of one node.
type process struct {
	cmd     *exec.Cmd
	logPath string
	// lifeline is the child's stdin. The child stops when it closes, as the
	// kernel sees to however this process ends.
	lifeline io.Closer
	exited   chan struct{}
}

func spawn(executable string, args, env []string, logPath string) (*process, error) {
	log, err := os.OpenFile(logPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()

	cmd := exec.Command(executable, args...)
	// The variables stand for flags, and were not meant for these nodes.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "RAFTMQ_") })
	cmd.Env = append(cmd.Env, env...)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = ownProcessGroup()
	lifeline, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &process{cmd: cmd, logPath: logPath, lifeline: lifeline, exited: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // ProcessState has the result
		close(p.exited)
	}()
	return p, nil
}

func (p *process) running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // fails only when the process has ended
	<-p.exited
}

func (p *process) stop() error {
	if !p.running() {
		return nil
	}
	p.lifeline.Close()
	select {
	case <-p.exited:
		return p.failure()
	case <-time.After(stopGrace):
		p.kill()
		return fmt.Errorf("did not stop within %v, and was killed", stopGrace)
	}
}

// failure is set when the process has ended itself with an error, and not by a
// signal. It quotes the last line of the log, which gives the cause.
func (p *process) failure() error {
	if p.running() || p.cmd.ProcessState.ExitCode() <= 0 {
		return nil
	}
	log, err := os.ReadFile(p.logPath)
	if err != nil {
		return fmt.Errorf("%v: %w", p.cmd.ProcessState, err)
	}
	log = bytes.TrimSpace(log)
	return fmt.Errorf("%v: %s", p.cmd.ProcessState, log[bytes.LastIndexByte(log, '\n')+1:])
}
