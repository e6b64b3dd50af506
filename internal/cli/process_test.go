//go:build unix

package cli

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"raftmq/client"
	"raftmq/mq"
)

// program is a running raftmq whose pipes the test holds.
type program struct {
	*exec.Cmd
	t      *testing.T
	stdin  io.WriteCloser
	stdout io.ReadCloser
	lines  *bufio.Reader
	stderr bytes.Buffer
}

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func launch(t *testing.T, args ...string) *program {
	ctx, cancel := context.WithTimeout(context.Background(), patience) // the test's own ends before its clean-up
	p := &program{Cmd: exec.CommandContext(ctx, "raftmq", args...), t: t}
	p.Stderr = &p.stderr
	var err error
	p.stdin, err = p.StdinPipe()
	succeed(t, err)
	p.stdout, err = p.StdoutPipe()
	succeed(t, err)
	p.lines = bufio.NewReader(p.stdout)
	succeed(t, p.Start())
	t.Cleanup(cancel)
	return p
}

func (p *program) write(text string) {
	_, err := io.WriteString(p.stdin, text)
	succeed(p.t, err)
}

func (p *program) readLine() string {
	p.t.Helper()
	line, err := p.lines.ReadString('\n')
	if err != nil {
		p.t.Fatalf("%v ended early: %v\n%s", p.Args, p.Wait(), &p.stderr)
	}
	return strings.TrimSuffix(line, "\n")
}

// ends checks the exit code and what stderr has.
func (p *program) ends(code int, want string) {
	p.t.Helper()
	if err := p.Wait(); p.ProcessState.ExitCode() != code || !strings.Contains(p.stderr.String(), want) {
		p.t.Fatalf("%v ended with %v, want exit status %d and %q in:\n%s", p.Args, err, code, want, &p.stderr)
	}
}

// devCluster is a run of raftmq dev.
type devCluster struct {
	*program
	pids    []int
	servers string
}

func launchDev(t *testing.T, data string, args ...string) *devCluster {
	d := &devCluster{program: launch(t, append([]string{"dev", "--port", "0", "--data", data}, args...)...)}
	for d.servers == "" {
		line := d.readLine()
		if match := regexp.MustCompile(` pid (\d+) `).FindStringSubmatch(line); match != nil {
			pid, err := strconv.Atoi(match[1])
			succeed(t, err)
			d.pids = append(d.pids, pid)
		} else {
			d.servers = strings.TrimPrefix(line, "export RAFTMQ_SERVER=")
		}
	}
	return d
}

func (d *devCluster) stop() {
	succeed(d.t, d.Process.Signal(os.Interrupt))
	d.ends(0, "")
}

// oneNode returns a node's address, and a connection on which it has defined Q.
func oneNode(t *testing.T, attributes string) (string, *client.Conn) {
	t.Parallel()
	dev := launchDev(t, t.TempDir(), "--nodes", "1")
	conn := dialAndDefine(t, dev.servers, attributes)
	t.Cleanup(func() {
		conn.Close()
		dev.stop()
	})
	return dev.servers, conn
}

func dialAndDefine(t *testing.T, servers, attributes string) *client.Conn {
	conn, err := client.Connect(t.Context(), servers, client.WithOutageLimit(patience))
	succeed(t, err)
	_, err = conn.MQSC(t.Context(), "DEFINE QLOCAL(Q) "+attributes)
	succeed(t, err)
	return conn
}

func eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func TestPutKeepsUpWithASlowPipe(t *testing.T) {
	address, _ := oneNode(t, "MAXDEPTH(2)")
	put := launch(t, "put", "Q", "--json", "--server", address)
	put.write("1\n") // shorter than a byte order mark
	put.readLine()
	put.write("2\n3\n")
	put.readLine()
	put.ends(1, "Stored: lines 1 to 2. Not stored: line 3 and any after it.")
}

func TestInterruptedPutSaysWhatIsStored(t *testing.T) {
	address, _ := oneNode(t, "")
	put := launch(t, "put", "Q", "--json", "--server", address)
	put.write("whole\nhalf a li")
	put.readLine()
	succeed(t, put.Process.Signal(os.Interrupt))
	put.ends(1, "Stored: line 1. Not stored: line 2 and any after it.")
}

func TestGetIntoAClosedPipeLosesNothing(t *testing.T) {
	address, conn := oneNode(t, "")
	get := launch(t, "get", "Q", "--wait", "1h", "--server", address)
	succeed(t, get.stdout.Close())
	_, err := conn.Put(t.Context(), "Q", mq.Text("precious"))
	succeed(t, err)
	get.ends(1, "broken pipe\nMessages written and removed: 0.")

	queue, err := conn.Open(t.Context(), "Q", mq.Input)
	succeed(t, err)
	message, err := queue.Get(t.Context())
	succeed(t, err)
	if string(message.Body) != "precious" || message.BackoutCount != 0 {
		t.Fatalf("got %q with BackoutCount %d", message.Body, message.BackoutCount)
	}
}

func TestSubAndReplyRunUntilInterrupted(t *testing.T) {
	address, conn := oneNode(t, "")
	_, err := conn.Publish(t.Context(), "news", mq.Text("old"), client.Retain())
	succeed(t, err)
	sub := launch(t, "sub", "news", "--server", address)
	sub.readLine()
	_, err = conn.Publish(t.Context(), "news", mq.Text("new"))
	succeed(t, err)
	if line := sub.readLine(); line != "new" {
		t.Errorf("sub printed %q", line)
	}
	succeed(t, sub.Process.Signal(os.Interrupt))
	sub.ends(0, "subscribed to news")

	reply := launch(t, "reply", "Q", "--server", address)
	_, err = conn.Request(t.Context(), "Q", mq.Text("ping"))
	succeed(t, err)
	succeed(t, reply.Process.Signal(os.Interrupt))
	reply.ends(0, "serving Q")
}

// fullDisk takes so many bytes, and no more.
type fullDisk struct{ room int }

func (d *fullDisk) Write(p []byte) (int, error) {
	n := min(len(p), d.room)
	if d.room -= n; n < len(p) {
		return n, syscall.ENOSPC
	}
	return n, nil
}

func TestGetOntoAFullDiskRemovesOnlyWholeLines(t *testing.T) {
	_, conn := oneNode(t, "")
	queue, err := conn.Open(t.Context(), "Q", mq.Input|mq.Output)
	succeed(t, err)
	for _, body := range []string{"one", "two", "three"} {
		_, err := queue.Put(t.Context(), mq.Text(body))
		succeed(t, err)
	}
	out := deliveryWriter{w: &fullDisk{room: len("one\ntwo")}}
	for delivery, err := range queue.Consume(t.Context(), client.Wait(0)) {
		succeed(t, err)
		if err := out.add(delivery); errors.Is(err, syscall.ENOSPC) {
			break
		}
	}
	var left []string
	for delivery, err := range queue.Consume(t.Context(), client.Wait(0)) {
		succeed(t, err)
		left = append(left, string(delivery.Body))
	}
	if fmt.Sprint(left) != "[two three]" || out.written != 1 {
		t.Fatalf("%d were written, and the queue has %q", out.written, left)
	}
}

func TestDevRestartsANodeAndKeepsItsData(t *testing.T) {
	t.Parallel()
	data := filepath.Join(t.TempDir(), "cluster")
	dev := launchDev(t, data)
	conn := dialAndDefine(t, dev.servers, "")
	_, err := conn.Put(t.Context(), "Q", mq.Text("kept"))
	succeed(t, errors.Join(err, conn.Close()))
	launch(t, "dev", "--port", "0", "--data", data).ends(1, "is it running already?")

	succeed(t, syscall.Kill(dev.pids[0], syscall.SIGKILL))
	nodes := clientFlags{target: func() (target, error) { return target{addresses: strings.Split(dev.servers, ",")}, nil }}
	eventually(t, "n1 is back", func() bool {
		status, err := nodes.askStatus(t.Context(), statusTimeout)
		return err == nil && status.Members[0].InSync && status.Members[0].PID != dev.pids[0]
	})
	dev.stop()
	if want := fmt.Sprintf("n1 (pid %d) has ended", dev.pids[0]); !strings.Contains(dev.stderr.String(), want) {
		t.Errorf("want %q in:\n%s", want, &dev.stderr)
	}

	launch(t, "dev", "--port", "0", "--data", data, "--nodes", "5").ends(1, "holds a cluster of 3, not 5")
	dev = launchDev(t, data)
	if body := launch(t, "get", "Q", "--server", dev.servers).readLine(); body != "kept" {
		t.Errorf("after a restart, got %q", body)
	}
	dev.stop()
}

func TestDevGoesOnWithoutARemovedNode(t *testing.T) {
	t.Parallel()
	const notice = "n1 has been removed from the cluster, which goes on without it"
	data := t.TempDir()
	dev := launchDev(t, data)
	launch(t, "members", "remove", "n1", "--server", dev.servers).ends(0, "")
	eventually(t, "n1 has ended", func() bool { return syscall.Kill(dev.pids[0], 0) != nil })
	succeed(t, dialAndDefine(t, dev.servers, "").Close())
	succeed(t, dev.Process.Signal(os.Interrupt))
	dev.ends(0, notice)

	dev = launchDev(t, data)
	if len(dev.pids) != 2 || strings.Count(dev.servers, ",") != 1 {
		t.Errorf("dev lists the processes %v at %s, want two", dev.pids, dev.servers)
	}
	launch(t, "browse", "Q", "--server", dev.servers).ends(0, "")
	succeed(t, dev.Process.Signal(os.Interrupt))
	dev.ends(0, notice)
}

func TestNodesDoNotOutliveAKilledDev(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	dev := launchDev(t, data, "--nodes", "1")
	succeed(t, dev.Process.Kill())
	dev.ends(-1, "")
	// The lock on its data directory is the last thing that a node lets go.
	lock := flock.New(filepath.Join(data, "n1", "lock"))
	defer lock.Close()
	eventually(t, "the node has stopped", func() bool {
		free, err := lock.TryLock()
		succeed(t, err)
		return free
	})
}
