//go:build unix

package cli

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/go-hclog"

	"raftmq/internal/localcluster"
	"raftmq/internal/server"
)

// TestPagesRun runs each page's examples, in order, on a node of its own.
func TestPagesRun(t *testing.T) {
	t.Parallel()
	for _, name := range []string{
		"authority", "channel-rules", "cli", "cli-messages", "configuration", "ibm-programs",
		"monitoring", "mqsc", "pubsub", "selectors", "tls",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			runPage(t, name, false)
		})
	}
}

func TestQueueTypesPage(t *testing.T) {
	t.Parallel()
	sections := strings.Split(runPage(t, "queue-types", true), "\n## ")
	for _, kind := range []string{"Local", "Transmission", "Remote", "Alias", "Model", "Cluster", "Shared", "Group"} {
		if !slices.ContainsFunc(sections, func(section string) bool {
			return strings.HasPrefix(section, kind+" ") && slices.ContainsFunc(blocksOf(section), func(b block) bool { return b.output != "" })
		}) {
			t.Errorf("the page has no example of a %s queue", kind)
		}
	}
}

func TestAuditPage(t *testing.T) {
	t.Parallel()
	blocks := blocksOf(runPage(t, "audit", true))
	for _, cmd := range auditCommand().Commands() {
		if !slices.ContainsFunc(blocks, func(b block) bool { return strings.Contains(b.text, "raftmq audit "+cmd.Name()) }) {
			t.Errorf("the page has no example of %s", cmd.Name())
		}
	}
}

// TestReadmeRuns runs the README's second terminal beside raftmq dev, with a tenth of the
// messages. The blocks that begin with go are the first terminal, the demo and this suite.
func TestReadmeRuns(t *testing.T) {
	t.Parallel()
	dev := launchDev(t, t.TempDir())
	defer dev.stop()
	var script string
	for _, b := range blocksOf(readPage(t, "README.md")) {
		if b.language == "sh" && !strings.HasPrefix(b.text, "go ") {
			script += b.text
		}
	}
	script = strings.NewReplacer("25000", "2500", "25001", "2501", "50000", "5000").Replace(script)
	script = regexp.MustCompile(serverVariable+"=.*").ReplaceAllLiteralString(script, serverVariable+"="+dev.servers)
	got := runExample(t, t.TempDir(), script, dev.servers)
	for _, want := range []string{"none lost, none repeated", " got LEDGER ", ` define "DEFINE QLOCAL(PAYMENTS)`, "n1, n2, n3 agree"} {
		if !strings.Contains(got, want) {
			t.Errorf("want %q in:\n%s", want, got)
		}
	}
}

// TestSecurityPage runs the page's examples as one script, with its three hosts on loopback.
func TestSecurityPage(t *testing.T) {
	t.Parallel()
	ports, guard, err := localcluster.ReservePorts()
	succeed(t, err)
	defer guard.Close()
	var local []string
	for i, host := range []string{"host1", "host2", "host3"} {
		local = append(local, host+":1414", fmt.Sprint("localhost:", ports[i]), host+":2414", fmt.Sprint("localhost:", ports[3+i]), host, "localhost")
	}
	local = append(local, " &\n", " --log-level off & nodes=\"$nodes $!\"\n")
	script, want := "trap 'kill $nodes; wait' EXIT\n", ""
	for _, b := range blocksOf(strings.NewReplacer(local...).Replace(readPage(t, "docs/security.md"))) {
		if b.language == "sh" {
			script, want = script+b.text, want+b.output
		}
	}
	if got := runExample(t, t.TempDir(), script, ""); want == "" || !strings.HasSuffix(got, want) {
		t.Errorf("the page's commands printed\n%s\nand it has\n%s", got, want)
	}
}

// runPage runs a page's shell and MQSC blocks on a new node, and returns the page. A
// block must print the text after it, in which … is any part of a line. On a page that
// shows all output, a block with no such text must print nothing.
func runPage(t *testing.T, name string, showsAll bool) string {
	dir := t.TempDir()
	node, err := server.Start(server.Config{Name: "n1", DataDir: filepath.Join(dir, "data"), Listen: "127.0.0.1:0", Logger: hclog.NewNullLogger()})
	succeed(t, err)
	defer func() { succeed(t, node.Stop()) }()
	_, port, err := net.SplitHostPort(node.Address())
	succeed(t, err)
	// A page may begin with a command that does not wait for a leader.
	runExample(t, dir, "raftmq status --wait 60s --in-sync", node.Address())

	local := strings.NewReplacer("new-host:1414", node.Address(), "1414", port, "--at '2026-03-01 14:30:00'", "--at now")
	page := local.Replace(readPage(t, "docs/"+name+".md"))
	ran := 0
	for _, b := range blocksOf(page) {
		script := b.text
		switch {
		case b.language == "mqsc":
			script = "raftmq mqsc <<'END'\n" + b.text + "END\n"
		case b.language != "sh" || strings.HasPrefix(script, "raftmq serve"):
			continue
		}
		ran++
		got := runExample(t, dir, script, node.Address())
		want := regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(b.output), "…", ".*") + "$")
		if (showsAll || b.output != "") && !want.MatchString(got) {
			t.Fatalf("%s\nprinted\n%s\nand the page has\n%s", script, got, b.output)
		}
	}
	if ran == 0 {
		t.Error("the page has no example")
	}
	return page
}

// runExample returns what a terminal would show. No command may fail.
func runExample(t *testing.T, dir, script, address string) string {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	shell := exec.CommandContext(ctx, "sh", "-ec", script)
	shell.Dir, shell.Env = dir, append(os.Environ(), serverVariable+"="+address)
	shell.WaitDelay = patience // for a background job that a failed block has left
	output, err := shell.CombinedOutput()
	if err != nil {
		t.Fatalf("%s\nended with %v:\n%s", script, err, output)
	}
	return string(output)
}
