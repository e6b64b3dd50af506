package interop

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"reflect"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"raftmq/client"
	"raftmq/internal/cli"
	"raftmq/internal/localcluster"
	"raftmq/mq"
)

// patience bounds a wait for something that must happen.
const patience = time.Minute

// The tests share three nodes, and an administrator's connection to them. A test
// that harms a node must mend it before it calls t.Parallel.
var (
	nodes *localcluster.Cluster
	admin *client.Conn
)

// TestMain puts this binary on the PATH as raftmq, for the nodes and the scripts.
func TestMain(m *testing.M) {
	testscript.Main(withCluster{m}, map[string]func(){"raftmq": func() { os.Exit(cli.Main(os.Args)) }})
}

type withCluster struct{ *testing.M }

func (m withCluster) Run() int {
	code, err := m.run()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return code
}

func (m withCluster) run() (code int, err error) {
	// Several tests only wait, for a lease or a heartbeat. The command line can still
	// say otherwise, since it is parsed later.
	if err := flag.Set("test.parallel", "8"); err != nil {
		return 0, err
	}
	ctx := context.Background()
	raftmq, err := exec.LookPath("raftmq")
	if err != nil {
		return 0, err
	}
	if nodes, err = localcluster.Start(ctx, localcluster.Options{Executable: raftmq}); err != nil {
		return 0, err
	}
	defer func() {
		for i := range nodes.Len() {
			err = errors.Join(err, nodes.Failure(i))
		}
		err = errors.Join(err, nodes.Close())
	}()
	if admin, err = client.Connect(ctx, nodes.Servers()); err != nil {
		return 0, err
	}
	defer admin.Close()
	return m.M.Run(), nil
}

// address returns a node's client address.
func address(node int) string { return nodes.Addresses()[node] }

// patient returns a context for one step of a test.
func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

var names atomic.Int64

// newName returns a name for a queue, topic or client that no other test has.
func newName() string { return fmt.Sprintf("T%d", names.Add(1)) }

func mqsc(t *testing.T, format string, args ...any) *client.Result {
	t.Helper()
	result, err := admin.MQSC(patient(t), fmt.Sprintf(format, args...))
	ok(t, err)
	return result
}

// newQueue defines a local queue with those attributes, and returns its name.
func newQueue(t *testing.T, attributes string) string {
	t.Helper()
	name := newName()
	mqsc(t, "DEFINE QLOCAL(%s) %s", name, attributes)
	return name
}

func put(t *testing.T, queue string, bodies ...string) {
	t.Helper()
	for _, body := range bodies {
		_, err := admin.Put(patient(t), queue, mq.Text(body))
		ok(t, err)
	}
}

// stored returns a queue's messages once it has no consumer, who might hold some.
func stored(t *testing.T, queue string) []*mq.Message {
	t.Helper()
	eventually(t, queue+" has no consumer", func() bool {
		return mqsc(t, "DISPLAY QSTATUS(%s) IPPROCS", queue).Objects[0].Get("IPPROCS") == "0"
	})
	ctx := patient(t)
	q, err := admin.Open(ctx, queue, mq.Browse)
	ok(t, err)
	var messages []*mq.Message
	for msg, err := range q.Browse(ctx) {
		ok(t, err)
		messages = append(messages, msg)
	}
	ok(t, q.Close(ctx))
	return messages
}

// holds checks the bodies of what is stored on a queue.
func holds(t *testing.T, queue string, want ...string) {
	t.Helper()
	var got []string
	for _, msg := range stored(t, queue) {
		got = append(got, string(msg.Body))
	}
	equal(t, "the messages on "+queue, got, want)
}
