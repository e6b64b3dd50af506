package interop

import (
	"bufio"
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// tool is a program that the tests run and Go does not bring.
type tool struct {
	name    string
	install string
	path    func() (string, error)
}

var (
	// Debian's Python packages are seen only by Debian's interpreter.
	proton = newTool("Python with Qpid Proton", "apt-get install python3-qpid-proton",
		`command -p python3 -c 'import proton' && command -pv python3`)
	rhea = newTool("Node.js with rhea", "npm install --no-package-lock --prefix interop/testdata",
		`cd testdata && node -p 'require("rhea") && process.execPath'`)
)

// newTool takes a shell command that prints the program's path, or fails.
func newTool(name, install, find string) tool {
	return tool{name, install, sync.OnceValues(func() (string, error) {
		path, err := exec.Command("sh", "-c", find).Output()
		return string(bytes.TrimSpace(path)), err
	})}
}

// need returns a tool's path, or ends the test.
func need(t *testing.T, wanted tool) string {
	t.Helper()
	path, err := wanted.path()
	if err != nil {
		end := t.Skipf
		if os.Getenv("RAFTMQ_REQUIRE_TOOLS") == "1" {
			end = t.Fatalf
		}
		end("%s is missing (%v): run .ci/tools, or %s", wanted.name, err, wanted.install)
	}
	return path
}

// command prepares a program, which finds the shared nodes in RAFTMQ_SERVER and a
// name of its own, for its queues, topics and client ids, in NAME.
func command(t *testing.T, program string, args ...string) *exec.Cmd {
	modules, err := filepath.Abs("testdata/node_modules")
	ok(t, err)
	cmd := exec.CommandContext(patient(t), program, args...)
	cmd.Env = append(os.Environ(), "RAFTMQ_SERVER="+nodes.Servers(), "NAME="+newName(), "NODE_PATH="+modules)
	return cmd
}

// output runs a program that must succeed, and returns its stdout.
func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, stdout, &stderr)
	}
	return string(stdout)
}

// runUntilReady runs a script until it prints a line and waits for its stdin to end.
// The function that it returns lets the script go on, which must then pass.
func runUntilReady(t *testing.T, cmd *exec.Cmd) (finish func()) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdin, err := cmd.StdinPipe()
	ok(t, err)
	stdout, err := cmd.StdoutPipe()
	ok(t, err)
	ok(t, cmd.Start())
	lines := bufio.NewReader(stdout)
	finish = func() {
		stdin.Close()
		rest, _ := io.ReadAll(lines) // what is missing fails the comparison
		if err := cmd.Wait(); err != nil || string(rest) != "passed\n" {
			t.Fatalf("%s: %v\n%s%s", cmd, err, rest, &stderr)
		}
	}
	if _, err := lines.ReadString('\n'); err != nil {
		finish()
	}
	return finish
}

// runCases runs each case of a script as a subtest. Given no argument the script
// lists its cases, a line each, and given one of those it runs it.
func runCases(t *testing.T, interpreter tool, script string) {
	program := need(t, interpreter)
	// Go's test cache knows only of the files that the test itself looks at.
	_, err := os.Stat(script)
	ok(t, err)
	for name := range strings.SplitSeq(strings.TrimSpace(output(t, command(t, program, script))), "\n") {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			equal(t, "the script's output", output(t, command(t, program, script, name)), "passed\n")
		})
	}
}
