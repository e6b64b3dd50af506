package main

import (
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"
)

func startScripts(t *testing.T, script string) *servers {
	s, err := newServers(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	s.command = func(int) *exec.Cmd { return exec.Command("sh", "-c", script) }
	if err := s.startNodes(func(int) string { return "" }); err != nil {
		t.Fatal(err)
	}
	return s
}

// The end of the lifeline is all that the guard sees of a driver that is killed.
func TestNodesEndWithTheDriver(t *testing.T) {
	s := startScripts(t, "exec sleep 600")
	if err := errors.Join(s.Restart(0), s.Freeze(1), s.failure(), s.lifeline.Close()); err != nil {
		t.Fatal(err)
	}
	for node, p := range s.nodes {
		select {
		case <-p.exited:
		case <-time.After(readyLimit):
			t.Fatalf("node %d lives on", node)
		}
	}
}

func TestFailedServerIsQuoted(t *testing.T) {
	s := startScripts(t, "echo no such option; exit 3")
	err := s.retry(t.Context(), func() error { return errors.New("not yet") })
	if err == nil || !strings.Contains(err.Error(), "exit status 3: no such option") {
		t.Errorf("got %v", err)
	}
}

func TestQuorumStatus(t *testing.T) {
	const status = `[
		{"Node Name":"n1@localhost","Raft State":"follower","Membership":"voter","Commit Index":9},
		{"Node Name":"n2@localhost","Raft State":"leader","Membership":"voter","Commit Index":9},
		{"Node Name":"n3@localhost","Raft State":%q,"Membership":%q,"Commit Index":%s}]`
	if leader, err := parseQuorumStatus(fmt.Sprintf(status, "follower", "voter", "9")); leader != 1 || err != nil {
		t.Errorf("got %d, %v; want node 1", leader, err)
	}
	for _, third := range [][]any{{"follower", "voter", "8"}, {"follower", "promotable", "9"}, {"pre_vote", "voter", "9"}, {"noproc", "", `""`}} {
		if _, err := parseQuorumStatus(fmt.Sprintf(status, third...)); err == nil {
			t.Errorf("a replica with %v passed as in sync", third)
		}
	}
}
