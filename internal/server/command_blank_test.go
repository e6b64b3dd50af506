package server

import (
	"strings"
	"testing"
)

func TestBlankFlagIsRefused(t *testing.T) {
	for _, flag := range []string{"--tls", "--peers", "--history"} {
		cmd := Command("raftmq-node")
		cmd.SetArgs([]string{flag, "", "--log-level", "none, so that no node starts"})
		if err := cmd.Execute(); err == nil || !strings.Contains(err.Error(), "cannot be blank") {
			t.Errorf("%s '' gave %v", flag, err)
		}
	}
}
