package main

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"raftmq/client"
	"raftmq/internal/localcluster"
)

// testLimit ends a test that hangs. A good run takes a fraction of it.
const testLimit = 3 * time.Minute

var binary string

func TestMain(m *testing.M) {
	if servers := os.Getenv(consumerVariable); servers != "" {
		fmt.Fprintln(os.Stderr, holdWork(servers))
		os.Exit(1)
	}
	// Most tests wait for elections, so more run at once than there may be cores. The
	// command line can still say otherwise, since it is parsed later.
	if err := flag.Set("test.parallel", "4"); err != nil {
		panic(err)
	}
	os.Exit(buildAndRun(m))
}

func buildAndRun(m *testing.M) int {
	dir, err := os.MkdirTemp("", "raftmq-jepsen-")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "raftmq.exe") // Windows needs the suffix, and nothing else minds it
	if output, err := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s", "-o", binary, "raftmq/cmd/raftmq").CombinedOutput(); err != nil {
		fmt.Fprintf(os.Stderr, "building raftmq: %v\n%s", err, output)
		return 1
	}
	return m.Run()
}

// lab is a test's cluster, of three unless it says otherwise.
type lab struct {
	*testing.T
	ctx   context.Context
	nodes *localcluster.Cluster
}

func limited(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), testLimit)
	t.Cleanup(cancel)
	return ctx
}

// newLab starts a cluster in which Q streams to COPY with MUSTDUP.
func newLab(t *testing.T) *lab { return operatedLab(t, localcluster.Options{}) }

// operatedLab is newLab for a cluster of any shape.
func operatedLab(t *testing.T, opts localcluster.Options) *lab {
	l := bareLab(t, opts)
	l.mqsc(`DEFINE QLOCAL(COPY) MAXDEPTH(999999999)
		DEFINE QLOCAL(Q) MAXDEPTH(999999999) STREAMQ(COPY) STRMQOS(MUSTDUP)`)
	return l
}

func emptyLab(t *testing.T, queueManagers ...string) *lab {
	return bareLab(t, localcluster.Options{QueueManagers: queueManagers})
}

func bareLab(t *testing.T, opts localcluster.Options) *lab {
	l := &lab{T: t, ctx: limited(t)}
	opts.Executable = binary
	var err error
	l.nodes, err = localcluster.Start(l.ctx, opts)
	l.must(err)
	t.Cleanup(func() {
		for i := range l.nodes.Len() {
			if log, err := os.ReadFile(l.nodes.LogFile(i)); err == nil && t.Failed() {
				t.Logf("the log of %s:\n%s", l.nodes.Name(i), log)
			}
		}
		l.must(l.nodes.Close())
	})
	return l
}

func (l *lab) must(err error) {
	l.Helper()
	if err != nil {
		l.Fatal(err)
	}
}

// command prepares a run of raftmq against the cluster, whose stderr is kept.
func (l *lab) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(l.ctx, binary, args...)
	cmd.Env = append(os.Environ(), "RAFTMQ_SERVER="+l.nodes.Servers())
	cmd.Stderr = new(bytes.Buffer)
	return cmd
}

func (l *lab) succeeded(cmd *exec.Cmd, err error) {
	l.Helper()
	if err != nil {
		l.Fatalf("%v: %v\n%v", cmd.Args[1:], err, cmd.Stderr)
	}
}

func (l *lab) run(stdin string, args ...string) string {
	l.Helper()
	cmd := l.command(args...)
	cmd.Stdin = strings.NewReader(stdin)
	output, err := cmd.Output()
	l.succeeded(cmd, err)
	return string(output)
}

func (l *lab) mqsc(script string) {
	l.Helper()
	l.run(script, "mqsc")
}

// settledLeader waits until the cluster can afford to lose its leader.
func (l *lab) settledLeader() int {
	l.Helper()
	leader, err := l.nodes.Settle(l.ctx)
	l.must(err)
	return leader
}

func (l *lab) killAll() {
	var killing sync.WaitGroup
	for i := range l.nodes.Len() {
		killing.Go(func() { l.nodes.Kill(i) })
	}
	killing.Wait()
}

// restartAll has all the nodes dead at one moment.
func (l *lab) restartAll() {
	l.killAll()
	for i := range l.nodes.Len() {
		l.must(l.nodes.Restart(i))
	}
}

func (l *lab) connect() *client.Conn {
	l.Helper()
	conn, err := client.Connect(l.ctx, l.nodes.Servers())
	l.must(err)
	l.Cleanup(func() { l.must(conn.Close()) })
	return conn
}

// await polls, since the conditions are about other processes. A condition that is
// costly, as one that runs a command is, is tried less often.
func (l *lab) await(what string, condition func() bool) {
	l.Helper()
	for began := time.Now(); !condition(); began = time.Now() {
		if l.ctx.Err() != nil {
			l.Fatalf("gave up waiting for %s", what)
		}
		time.Sleep(min(time.Millisecond+time.Since(began), 50*time.Millisecond))
	}
}

func (l *lab) contains(output string, wants ...string) {
	l.Helper()
	for _, want := range wants {
		if !strings.Contains(output, want) {
			l.Fatalf("want %q in:\n%.4000s", want, output)
		}
	}
}

// counted checks that output is the lines 1, 2, 3 and so on, and says how many.
func (l *lab) counted(what, output string) int {
	l.Helper()
	count := 0
	for line := range strings.Lines(output) {
		if count++; line != strconv.Itoa(count)+"\n" {
			l.Fatalf("line %d of %s is %q", count, what, line)
		}
	}
	return count
}

// numbers returns the lines from first to last.
func numbers(first, last int) string {
	var lines []byte
	for n := first; n <= last; n++ {
		lines = append(strconv.AppendInt(lines, int64(n), 10), '\n')
	}
	return string(lines)
}
