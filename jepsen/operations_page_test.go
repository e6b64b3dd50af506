//go:build unix

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"raftmq/internal/localcluster"
)

// example is a shell block of a page, and the text block right after it, if any.
var example = regexp.MustCompile("(?s)```sh\n(.*?)```\n(?:\n```text\n(.*?)```\n)?")

// TestOperationsPage runs the page's examples in one shell, with loopback ports
// in place of its hosts. No command may fail.
func TestOperationsPage(t *testing.T) {
	t.Parallel()
	// This cluster only lends its ports.
	l := bareLab(t, localcluster.Options{Nodes: 5})
	l.killAll()
	var hosts []string
	for i, address := range l.nodes.Addresses() {
		_, peer, _ := strings.Cut(l.nodes.Peer(i), "=")
		hosts = append(hosts, fmt.Sprintf("host%d:1414", i+1), address, fmt.Sprintf("host%d:2414", i+1), peer)
	}
	page, err := os.ReadFile("../docs/operations.md")
	l.must(err)
	blocks := example.FindAllStringSubmatch(strings.NewReplacer(hosts...).Replace(string(page)), -1)
	if want := strings.Count(string(page), "```sh"); len(blocks) != want || want == 0 {
		t.Fatalf("found %d examples of %d", len(blocks), want)
	}
	var script strings.Builder
	for i, block := range blocks {
		fmt.Fprintf(&script, "{\n%s} >stdout.%d\n", block[1], i)
	}

	dir := t.TempDir()
	l.must(os.Symlink(binary, filepath.Join(dir, "raftmq")))
	stderr, err := os.Create(filepath.Join(dir, "stderr"))
	l.must(err)
	defer stderr.Close()
	shell := exec.CommandContext(l.ctx, "sh", "-exc", script.String())
	shell.Dir, shell.Stderr = dir, stderr
	shell.Env = []string{"PATH=" + dir + string(os.PathListSeparator) + os.Getenv("PATH")}
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	l.must(shell.Start())
	ended := shell.Wait()
	_ = syscall.Kill(-shell.Process.Pid, syscall.SIGKILL) // its nodes, if any are left
	if ended != nil {
		trace, _ := os.ReadFile(stderr.Name())
		t.Fatalf("the examples ended with %v:\n%s", ended, trace)
	}
	for i, block := range blocks {
		got, err := os.ReadFile(filepath.Join(dir, fmt.Sprint("stdout.", i)))
		l.must(err)
		if want := block[2]; want != "" && string(got) != want {
			t.Errorf("%s\nprinted\n%s\nand the page has\n%s", block[1], got, want)
		}
	}
}
