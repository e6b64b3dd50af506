package server

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"raftmq/client"
	"raftmq/cluster"
	"raftmq/internal/audit"
	"raftmq/internal/door/native"
	"raftmq/internal/wire"
	"raftmq/mq"
)

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t *testing.T) (*Server, *logBuffer) { return startWith(t, Config{}) }

// run runs the command with a stdin that has ended, so it stops once started.
func run(dir string, args ...string) (string, error) {
	cmd, log := Command("serve"), new(logBuffer)
	cmd.SetArgs(append([]string{"--exit-with-stdin", "--data", dir, "--listen", "127.0.0.1:0"}, args...))
	cmd.SetIn(strings.NewReader(""))
	cmd.SetErr(log)
	err := cmd.Execute()
	return log.String(), err
}

func TestBadFlagsNameTheCause(t *testing.T) {
	busy, _ := start(t)
	for args, says := range map[string]string{
		"--listen " + busy.Address(): "cannot open the client port",
		"--listen nonsense":          "missing port",
		"--peers n1":                 "name=host:port",
		"--peers n2=127.0.0.1:1":     "not among the peers",
		"--log-level loud":           "give trace, debug",
		"--memory-limit 512":         "the least is 128 MiB",
		"--history 30":               "with m, h or d",
		"--name a/b":                 "not valid",
		"extra":                      "extra",
	} {
		if _, err := run(t.TempDir(), strings.Fields(args)...); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%s: got %v, want %q", args, err, says)
		}
	}
}

func TestFlagsWinOverTheEnvironment(t *testing.T) {
	t.Setenv("RAFTMQ_NAME", "named-by-variable")
	t.Setenv("RAFTMQ_LISTEN", "nonsense")
	profile := filepath.Join(t.TempDir(), "cpu")
	log, err := run(t.TempDir(), "--cpu-profile", profile)
	if ok(t, err); !strings.Contains(log, "named-by-variable: stopping") {
		t.Errorf("the log is %q", log)
	}
	if data, err := os.ReadFile(profile); len(data) == 0 {
		t.Errorf("there is no profile: %v", err)
	}
	t.Setenv("RAFTMQ_INSECURE", "perhaps")
	if _, err := run(t.TempDir()); err == nil || !strings.Contains(err.Error(), "RAFTMQ_INSECURE") {
		t.Errorf("got %v", err)
	}
}

// No port is opened here.
func TestExposureNeedsInsecure(t *testing.T) {
	for _, test := range []struct {
		listen, peer string
		exposed      bool
	}{
		{"127.0.0.1:1", "[::1]:2", false},
		{"localhost:1", "127.0.0.2:2", false},
		{":1", "127.0.0.1:2", true},
		{"0.0.0.0:1", "127.0.0.1:2", true},
		{"127.0.0.1:1", "[::]:2", true},
		{"127.0.0.1:1", "192.0.2.1:2", true},
	} {
		log := new(logBuffer)
		config := Config{Name: "n1", Listen: test.listen, Peers: []cluster.Peer{{Name: "n1", Address: test.peer}},
			Logger: hclog.New(&hclog.LoggerOptions{Output: log})}
		if err := checkExposure(config); (err != nil) != test.exposed || err != nil && !strings.Contains(err.Error(), "--insecure") {
			t.Errorf("%+v: got %v", test, err)
		}
		config.Insecure = true
		if ok(t, checkExposure(config)); strings.Contains(log.String(), "[WARN]") != test.exposed {
			t.Errorf("%+v: the log is %q", test, log)
		}
	}
}

func TestOtherProtocolsAreClosedAndLogged(t *testing.T) {
	s, log := start(t)
	for first, says := range map[string]string{"TSH ": "IBM MQ's own", "\x16\x03\x01\x00": "TLS", "SSH-": "does not speak"} {
		conn, err := net.Dial("tcp", s.Address())
		ok(t, err)
		ok(t, conn.SetDeadline(time.Now().Add(time.Minute)))
		_, err = io.WriteString(conn, first)
		ok(t, err)
		answer, err := io.ReadAll(conn)
		if ok(t, errors.Join(err, conn.Close())); (len(answer) > 0) != (says == "TLS") || !strings.Contains(log.String(), says) {
			t.Errorf("%q got %q, and the log is %q", first, answer, log)
		}
	}
}

func call[T any](t *testing.T, s *Server, name string, args any) (last T, err error) {
	err = (wire.Dialer{}).Call(t.Context(), s.Address(), name, args, func(item json.RawMessage) error { return json.Unmarshal(item, &last) })
	return last, err
}

func TestCalls(t *testing.T) {
	s, _ := start(t)
	conn, err := client.Connect(t.Context(), s.Address())
	ok(t, err)
	_, err = conn.MQSC(t.Context(), "DEFINE QLOCAL(Q) MAXDEPTH(7)")
	ok(t, errors.Join(err, conn.Close()))

	if status, err := call[cluster.Status](t, s, wire.CallStatus, nil); err != nil || status.Leader != "n1" {
		t.Errorf("status: %+v, %v", status, err)
	}
	if heap, err := call[wire.Heap](t, s, wire.CallHeap, nil); err != nil || heap.Bytes == 0 {
		t.Errorf("heap: %+v, %v", heap, err)
	}
	// Audits read up to the committed mark, which follows a little behind.
	at := audit.AtRequest{When: "now", Command: "DISPLAY QLOCAL(Q) MAXDEPTH"}
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		moment, err := call[audit.Moment](t, s, wire.CallAuditAt, at)
		if objects := moment.Reply.Objects; len(objects) == 1 && objects[0].Get("MAXDEPTH") == "7" {
			break
		}
		if time.Now().After(deadline) {
			t.Fatalf("audit at: %+v, %v", moment, err)
		}
	}
	if _, err := call[audit.Moment](t, s, wire.CallAuditAt, audit.AtRequest{When: "now", Command: "CLEAR QLOCAL(Q)"}); !errors.Is(err, mq.SyntaxError) {
		t.Errorf("audit at, with a change: %v", err)
	}
	if record, err := call[map[string]any](t, s, wire.CallAuditLog, audit.LogOptions{}); err != nil || len(record) == 0 {
		t.Errorf("audit log: %v, %v", record, err)
	}
	if report, err := call[audit.Report](t, s, wire.CallAuditVerify, nil); err != nil || report.Commands == 0 || report.Live.Index == 0 {
		t.Errorf("audit verify: %+v, %v", report, err)
	}
}

func TestAuditsAreBoundedInNumber(t *testing.T) {
	a, depth := &auditor{running: make(chan struct{}, maxAudits)}, 0
	var nest native.Handler
	nest = a.bounded(func(ctx context.Context, r native.Request) error {
		depth++
		return nest(ctx, r)
	})
	for round := 1; round <= 2; round++ {
		if err := nest(t.Context(), native.Request{}); !errors.Is(err, mq.ResourceProblem) || depth != round*maxAudits {
			t.Errorf("after %d audits: %v", depth, err)
		}
	}
}
