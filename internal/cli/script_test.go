package cli

import (
	"context"
	"flag"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/rogpeppe/go-internal/testscript"

	"raftmq/internal/localcluster"
	"raftmq/internal/server"
)

// patience bounds a wait for something that must happen.
const patience = time.Minute

func TestMain(m *testing.M) {
	// More tests run at once than there may be cores, since they mostly wait.
	if err := flag.Set("test.parallel", "6"); err != nil {
		panic(err)
	}
	run := func() { os.Exit(Main(os.Args)) }
	programs := map[string]func(){"raftmq": run}
	for _, ibm := range ibmCommands() {
		programs[ibm.Name()] = run
	}
	testscript.Main(m, programs)
}

// TestScripts runs each script in testdata against a fresh node, with the queue
// manager QM1, whose address is $RAFTMQ_SERVER and whose data is in $DATA.
// $SILENT is an address that accepts connections and never answers.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:           "testdata",
		Setup:         startNode,
		UpdateScripts: os.Getenv("UPDATE_SCRIPTS") != "",
		Cmds:          scriptCommands,
	})
}

func startNode(env *testscript.Env) error {
	data := filepath.Join(env.WorkDir, "node-data")
	node, err := server.Start(server.Config{
		Name: "n1", DataDir: data, Listen: "127.0.0.1:0",
		QueueManagers: []string{"QM1"}, Logger: hclog.NewNullLogger(),
	})
	if err != nil {
		return err
	}
	env.Defer(func() {
		if err := node.Stop(); err != nil {
			env.T().Fatal(err)
		}
	})
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	env.Defer(func() { silent.Close() })

	env.Setenv(serverVariable, node.Address())
	env.Setenv("DATA", data)
	env.Setenv("SILENT", silent.Addr().String())
	return nil
}

var scriptCommands = map[string]func(*testscript.TestScript, bool, []string){
	"unescape": unescape,
	"cluster":  startCluster,
	"logged":   logged,
	"mqsc":     runMQSC,
	"capture":  capture,
	"clock":    clock,
	"shows":    shows,
}

// unescape FILE TEXT writes a file, with Go's escapes in TEXT turned to bytes.
func unescape(ts *testscript.TestScript, _ bool, args []string) {
	text, err := strconv.Unquote(`"` + args[1] + `"`)
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(text), 0o600))
}

// capture NAME PATTERN sets $NAME to the pattern's first group in the last stdout.
func capture(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile(args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
	if match == nil {
		ts.Fatalf("stdout has no %q", args[1])
	}
	ts.Setenv(args[0], match[1])
}

// clock NAME sets $NAME to the present time.
func clock(ts *testscript.TestScript, _ bool, args []string) {
	ts.Setenv(args[0], time.Now().Format(time.RFC3339Nano))
}

// mqsc FILE runs a script in which $CONNAME stands for the node's address.
func runMQSC(ts *testscript.TestScript, fails bool, args []string) {
	host, port, err := net.SplitHostPort(ts.Getenv(serverVariable))
	ts.Check(err)
	script := strings.ReplaceAll(ts.ReadFile(args[0]), "$CONNAME", host+"("+port+")")
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(script), 0o600))
	if err := ts.Exec("raftmq", "mqsc", "-f", args[0]); (err != nil) != fails {
		ts.Fatalf("raftmq mqsc ended with %v", err)
	}
}

// cluster N starts three nodes as processes, kills the last N of them, and
// points $RAFTMQ_SERVER at all three.
func startCluster(ts *testscript.TestScript, _ bool, args []string) {
	dead, err := strconv.Atoi(args[0])
	ts.Check(err)
	nodes, err := localcluster.Start(context.Background(), localcluster.Options{Executable: "raftmq"})
	ts.Check(err)
	ts.Defer(func() { ts.Check(nodes.Close()) })
	for i := range dead {
		nodes.Kill(nodes.Len() - 1 - i)
	}
	ts.Setenv(serverVariable, nodes.Servers())
}

// logged NAME TEXT waits until a line of the audit log contains TEXT, and sets
// $NAME to the index of its entry.
func logged(ts *testscript.TestScript, _ bool, args []string) {
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		ts.Check(ts.Exec("raftmq", "audit", "log"))
		for line := range strings.Lines(ts.ReadFile("stdout")) {
			if index, rest, _ := strings.Cut(line, "."); strings.Contains(rest, args[1]) {
				ts.Setenv(args[0], index)
				return
			}
		}
	}
	ts.Fatalf("the log never showed %q", args[1])
}

// shows PATTERN COMMAND... repeats a command until its stdout matches.
func shows(ts *testscript.TestScript, _ bool, args []string) {
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		ts.Check(ts.Exec(args[1], args[2:]...))
		if regexp.MustCompile(args[0]).MatchString(ts.ReadFile("stdout")) {
			return
		}
	}
	ts.Fatalf("%s never showed %q", args[1:], args[0])
}
