// Package demo is the guided tour. It runs on real processes, measures each
// figure that it prints, and fails when the cluster breaks a promise.
package demo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"raftmq/client"
	"raftmq/internal/localcluster"
	"raftmq/mq"
)

// timeLimit ends a tour that has gone wrong. A good one takes a few seconds.
const timeLimit = 50 * time.Second

// tour stops at its first failure: from then on its methods do nothing, so that
// the chapters read as a script.
type tour struct {
	ctx        context.Context
	fail       context.CancelCauseFunc
	out        io.Writer
	executable string
	nodes      *localcluster.Cluster
	conn       *client.Conn

	killed           int       // the node
	paying, declined time.Time // before the first payment, and after the refused one
	published        int       // the number of the last publication
}

// Run gives the tour on out, with nodes of this program, and then removes them.
func Run(ctx context.Context, out io.Writer) error {
	start := time.Now()
	ctx, cancel := context.WithTimeoutCause(ctx, timeLimit, fmt.Errorf("the tour took more than %v", timeLimit))
	defer cancel()
	t := &tour{out: out}
	t.ctx, t.fail = context.WithCancelCause(ctx)
	defer t.fail(nil)

	for _, chapter := range []func(){t.start, t.bestEffort, t.mustDuplicate, t.capExpiry, t.failover, t.replay, t.durable} {
		if t.ok() {
			chapter()
		}
	}
	if err := errors.Join(context.Cause(t.ctx), t.cleanUp()); err != nil {
		return err
	}
	t.say("\nThat took %.1f s. The nodes are stopped and their data is removed.", time.Since(start).Seconds())
	t.say("To keep a cluster running and try this yourself: raftmq dev")
	return context.Cause(t.ctx)
}

func (t *tour) cleanUp() error {
	if t.conn != nil {
		t.conn.Close() // its cluster is about to go
	}
	if t.nodes == nil {
		return nil
	}
	return t.nodes.Close()
}

func (t *tour) ok() bool { return t.ctx.Err() == nil }

// check ends the tour if err is set, and reports whether the tour goes on.
func (t *tour) check(err error) bool {
	if err != nil {
		t.fail(err)
	}
	return t.ok()
}

func (t *tour) say(format string, args ...any) {
	if t.ok() {
		_, err := fmt.Fprintf(t.out, format+"\n", args...)
		t.check(err)
	}
}

func (t *tour) heading(title, text string) {
	t.say("\n%s\n%s\n%s\n", title, strings.Repeat("-", len(title)), text)
}

func (t *tour) mqsc(command string) {
	t.say("    %s", command)
	if t.ok() {
		_, err := t.conn.MQSC(t.ctx, command)
		t.check(err)
	}
}

// put expects the refusal want, or success if that is nil.
func (t *tour) put(queue, body string, want error) {
	if !t.ok() {
		return
	}
	_, err := t.conn.Put(t.ctx, queue, mq.Text(body))
	outcome := cmp.Or(err, errStored)
	t.say("    put %s %q: %v", queue, body, outcome)
	if !errors.Is(err, want) {
		t.check(fmt.Errorf(`the put to %s gave "%w", not "%w"`, queue, outcome, cmp.Or(want, errStored)))
	}
}

var errStored = errors.New("stored")

func (t *tour) depth(queue string) string {
	if !t.ok() {
		return ""
	}
	result, err := t.conn.MQSC(t.ctx, "DISPLAY QLOCAL("+queue+") CURDEPTH")
	if !t.check(err) {
		return ""
	}
	return result.Objects[0].Get("CURDEPTH")
}

// showDepths shows, and checks, the depth of a queue and of its stream queue.
func (t *tour) showDepths(queue string, want int, stream string, wantCopies int) {
	const layout = "%s holds %v and %s holds %v"
	got := fmt.Sprintf(layout, queue, t.depth(queue), stream, t.depth(stream))
	t.say("    => %s", got)
	if expected := fmt.Sprintf(layout, queue, want, stream, wantCopies); got != expected {
		t.check(fmt.Errorf("%s, but it should be that %s", got, expected))
	}
}

// command shows a command line and its output, which must contain want.
func (t *tour) command(want string, args ...string) {
	shown := "raftmq"
	for _, arg := range args {
		if strings.Contains(arg, " ") {
			arg = "'" + arg + "'"
		}
		shown += " " + arg
	}
	t.say("    $ %s", shown)
	cmd := exec.CommandContext(t.ctx, t.executable, args...)
	cmd.Dir = t.nodes.Dir()
	output, err := cmd.CombinedOutput()
	for line := range strings.Lines(string(output)) {
		t.say("    %s", strings.TrimRight(line, "\r\n"))
	}
	if err != nil {
		t.check(fmt.Errorf("%s: %w", shown, err))
	} else if !strings.Contains(string(output), want) {
		t.check(fmt.Errorf("%s did not show %s", shown, want))
	}
}

func (t *tour) start() {
	t.say("raftmq is a message broker with IBM MQ's model, whose only truth is a Raft log.")
	t.heading("1. Three nodes", "Each is a process with its own disk files. A put is acknowledged only when\ntwo of the three have synced it.")
	var err error
	if t.executable, err = os.Executable(); !t.check(err) {
		return
	}
	if t.nodes, err = localcluster.Start(t.ctx, localcluster.Options{Executable: t.executable}); !t.check(err) {
		return
	}
	t.command("leader", "status", "--server", t.nodes.Servers())
	t.conn, err = client.Connect(t.ctx, t.nodes.Servers(), client.WithApplication("demo"))
	t.check(err)
}
