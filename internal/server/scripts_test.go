package server

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"raftmq/client"
	"raftmq/internal/mqsc"
	"raftmq/mq"
)

// startUndialling starts a node that dials no address that a script names. It returns
// the administrator's socket, since scripts set rules that keep others out.
func startUndialling(t *testing.T) (socket string) {
	dir, err := os.MkdirTemp("", "mqsc") // a socket's path must be short
	ok(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	s, err := Start(Config{Name: "n", DataDir: dir, Listen: "127.0.0.1:0", NoChannels: true})
	ok(t, err)
	t.Cleanup(func() { ok(t, s.Stop()) })
	return "unix:" + dir
}

func connectTo(t *testing.T, socket string) *client.Conn {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	conn, err := client.Connect(ctx, socket)
	ok(t, err)
	t.Cleanup(func() { conn.Close() })
	return conn
}

// runScript calls refused for each of the file's commands that fails.
func runScript(t *testing.T, conn *client.Conn, path string, refused func(*mqsc.Command, error)) {
	file, err := os.Open(path)
	ok(t, err)
	defer file.Close()
	for script := mqsc.NewReader(file); ; {
		switch line, err := script.Next(); {
		case errors.Is(err, io.EOF):
			return
		case err != nil:
			t.Fatal(err)
		case line.Command == nil:
		case line.Command.Refusal != nil:
			refused(line.Command, line.Command.Refusal.Err())
		default:
			if _, err := conn.MQSC(t.Context(), line.Command.Text); err != nil {
				refused(line.Command, err)
			}
		}
	}
}

func TestIBMDumpsLoad(t *testing.T) {
	for file, shown := range map[string]map[string]string{
		"linux-dump.mqsc": {
			"DIS QMGR MONQ":                             "MONQ(MEDIUM)",
			"DIS CHANNEL(APP) DESCR":                    "CHLTYPE(SVRCONN) DESCR( ) CHANNEL(APP) CHLTYPE(CLNTCONN)",
			"DIS NAMELIST(SYSTEM.QPUBSUB.Q*) NAMCOUNT":  "NAMCOUNT(2)",
			"DIS SERVICE(SYSTEM.AMQP.SERVICE) STARTARG": "STARTARG(start -m +QMNAME+)",
			"DIS CHANNEL(TO.QM2) COMPMSG":               "COMPMSG(ZLIBFAST,RLE)",
			"DIS SUB(SYSTEM.DEFAULT.SUB) DESTCORL":      "DESTCORL(414D5120",
		},
		"zos-dump.mqsc": {
			"DIS CHANNEL(FROM.BRANCH) MCAUSER": "MCAUSER(BRANCH)",
			"DIS STGCLASS(*) PSID":             "STGCLASS(DEFAULT) PSID(4)",
			"DIS QL(PAYMENTS) QSGDISP":         "QSGDISP(SHARED)",
		},
	} {
		t.Run(file, func(t *testing.T) {
			t.Parallel()
			conn := connectTo(t, startUndialling(t))
			runScript(t, conn, filepath.Join("testdata", file), func(c *mqsc.Command, err error) { t.Errorf("line %d: %v", c.Line, err) })
			for command, want := range shown {
				result, err := conn.MQSC(t.Context(), command)
				ok(t, err)
				var cells []string
				for _, object := range result.Objects {
					cells = append(cells, strings.Fields(mqsc.Columns(object))...)
				}
				if got := strings.Join(cells, " "); !strings.Contains(got, want) {
					t.Errorf("%s shows %s, without %s", command, got, want)
				}
			}
		})
	}
}

func TestQueueManagerInsert(t *testing.T) {
	t.Parallel()
	conn := connectTo(t, startUndialling(t))
	for _, command := range []string{"define ql(in.+qmname+) boqname(+QMNAME+.BACK)", "DIS QL(IN.QM1) WHERE(BOQNAME EQ QM1.BACK)"} {
		_, err := conn.MQSC(t.Context(), command)
		ok(t, err)
	}
}

// TestCorpus runs each script in the folder MQSC_CORPUS on a fresh queue manager.
func TestCorpus(t *testing.T) {
	dir := os.Getenv("MQSC_CORPUS")
	if dir == "" {
		t.Skip("MQSC_CORPUS is not set")
	}
	paths, err := filepath.Glob(filepath.Join(dir, "*.mqsc"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("%s has no scripts: %v", dir, err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			runScript(t, connectTo(t, startUndialling(t)), path, func(c *mqsc.Command, err error) {
				if why := whyIBMRefuses(c.Text, err); why != "" {
					t.Logf("line %d: %s: %s", c.Line, mqsc.Excerpt(c.Text), why)
				} else {
					t.Errorf("line %d: %s: %v", c.Line, mqsc.Redact(c.Text), err)
				}
			})
		})
	}
}

var iniInsert = regexp.MustCompile(`\+(AUTOCL|CONNAME)\+`)

// whyIBMRefuses says why a new IBM queue manager would refuse the command too, or "".
func whyIBMRefuses(text string, err error) string {
	refusal, isRefusal := errors.AsType[*mq.Error](err)
	switch {
	case !isRefusal:
		return ""
	case strings.HasPrefix(text, "#"):
		return "# starts no comment"
	case iniInsert.MatchString(text):
		return "the insert needs a stanza in qm.ini"
	case refusal.Reason == mq.UnknownObjectName && !strings.Contains(refusal.Detail, "SYSTEM."):
		return "the script has not defined the object"
	}
	return ""
}

func TestScriptsAtStartRunOnceForEachVersion(t *testing.T) {
	data, script := t.TempDir(), filepath.Join(t.TempDir(), "queues.mqsc")
	// boot returns the log, and whether the first client finds the queue, which it deletes.
	boot := func(text string) (log string, found bool) {
		ok(t, os.WriteFile(script, []byte(text), 0o600))
		output := new(logBuffer)
		s, err := Start(Config{
			Name: "n", DataDir: data, Listen: "127.0.0.1:0", MQSC: []string{filepath.Dir(script)},
			Logger: hclog.New(&hclog.LoggerOptions{Output: output}),
		})
		ok(t, err)
		conn := connectTo(t, s.Address())
		_, err = conn.MQSC(t.Context(), "DELETE QLOCAL(A)")
		ok(t, errors.Join(conn.Close(), s.Stop()))
		return output.String(), err == nil
	}
	const text = "DEFINE QLOCAL(B) LIKE(NOWHERE)\nDEFINE QLOCAL(A)\n"
	for i, step := range []struct {
		text string
		runs bool
	}{{text, true}, {text, false}, {text + "* changed\n", true}} {
		log, found := boot(step.text)
		if found != step.runs || !strings.Contains(log, "queues.mqsc line=1") {
			t.Errorf("start %d: the script ran: %v, want %v, with its failure in\n%s", i, found, step.runs, log)
		}
	}
}
