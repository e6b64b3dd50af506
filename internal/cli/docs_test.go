//go:build unix

package cli

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/go-hclog"

	"raftmq/internal/localcluster"
	"raftmq/internal/server"
)

// example is a shell block of a page, and the text block right after it, if any.
var example = regexp.MustCompile("(?s)```sh\n(.*?)```\n(?:\n```text\n(.*?)```\n)?")

// TestQueueTypesPage runs the page's examples, in order, on one node.
func TestQueueTypesPage(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../docs/queue-types.md")
	succeed(t, err)
	node, err := server.Start(server.Config{Name: "n1", DataDir: t.TempDir(), Listen: "127.0.0.1:0", Logger: hclog.NewNullLogger()})
	succeed(t, err)
	defer func() { succeed(t, node.Stop()) }()
	_, port, err := net.SplitHostPort(node.Address())
	succeed(t, err)

	var shown []string
	for section := range strings.SplitSeq(strings.ReplaceAll(string(page), "1414", port), "\n## ") {
		title, _, _ := strings.Cut(section, "\n")
		for _, block := range example.FindAllStringSubmatch(section, -1) {
			script, want := block[1], block[2]
			if got := runExample(t, script, node.Address()); got != want {
				t.Fatalf("%s:\n%s\nprinted\n%s\nand the page has\n%s", title, script, got, want)
			}
			if want != "" {
				shown = append(shown, title)
			}
		}
	}
	for _, kind := range []string{"Local", "Transmission", "Remote", "Alias", "Model", "Cluster", "Shared", "Group"} {
		if !slices.ContainsFunc(shown, func(title string) bool { return strings.HasPrefix(title, kind+" ") }) {
			t.Errorf("the page has no example of a %s queue", kind)
		}
	}
}

// TestSecurityPage runs the page's examples as one script, with its three hosts on loopback.
func TestSecurityPage(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../docs/security.md")
	succeed(t, err)
	ports, guard, err := localcluster.ReservePorts()
	succeed(t, err)
	defer guard.Close()
	var local []string
	for i, host := range []string{"host1", "host2", "host3"} {
		local = append(local, host+":1414", fmt.Sprint("localhost:", ports[i]), host+":2414", fmt.Sprint("localhost:", ports[3+i]), host, "localhost")
	}
	local = append(local, " &\n", " --log-level off & nodes=\"$nodes $!\"\n")
	script, want := "trap 'kill $nodes; wait' EXIT\n", ""
	for _, block := range example.FindAllStringSubmatch(strings.NewReplacer(local...).Replace(string(page)), -1) {
		script, want = script+block[1], want+block[2]
	}
	if got := runExample(t, script, ""); want == "" || !strings.HasSuffix(got, want) {
		t.Errorf("the page's commands printed\n%s\nand it has\n%s", got, want)
	}
}

// runExample returns what a terminal would show. No command may fail.
func runExample(t *testing.T, script, address string) string {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	shell := exec.CommandContext(ctx, "sh", "-ec", script)
	shell.Dir, shell.Env = t.TempDir(), append(os.Environ(), serverVariable+"="+address)
	output, err := shell.CombinedOutput()
	if err != nil {
		t.Fatalf("%s\nended with %v:\n%s", script, err, output)
	}
	return string(output)
}
