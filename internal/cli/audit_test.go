//go:build unix

package cli

import (
	"strings"
	"syscall"
	"testing"

	"raftmq/internal/audit"
	"raftmq/mq"
)

func TestAuditFollowersLeaveRoomAndRunUntilInterrupted(t *testing.T) {
	address, conn := oneNode(t, "")
	var followers []*program
	for range 2 {
		followers = append(followers, launch(t, "audit", "log", "--server", address, "--follow", "--text", "wanted", "--bodies", "--json"))
	}
	for _, body := range []string{"wanted 1", "wanted 2"} {
		for _, text := range []string{"other", body} {
			_, err := conn.Put(t.Context(), "Q", mq.Text(text))
			succeed(t, err)
		}
		for _, p := range followers {
			if line := p.readLine(); !strings.Contains(line, `"body":"`+body+`"`) {
				t.Fatalf("got %s, want the put of %q", line, body)
			}
		}
	}
	launch(t, "audit", "verify", "--server", address).ends(0, "")
	launch(t, "audit", "log", "--server", address, "--follow").ends(1, "its limit of 2 listings")
	for _, p := range followers {
		succeed(t, p.Process.Signal(syscall.SIGINT))
		p.ends(0, "")
	}
}

func TestOddNodeIsNamed(t *testing.T) {
	for want, points := range map[string][]audit.Point{
		"n1 is the odd one out: at entry 0 its chain hash is x, and that of n2, n3 is a":   {{ChainHead: "x"}, {ChainHead: "a"}, {ChainHead: "a"}},
		"n3 is the odd one out: at entry 0 its state digest is x, and that of n1, n2 is a": {{Digest: "a"}, {Digest: "a"}, {Digest: "x"}},
		"with no majority: n2": {{Digest: "a"}, {Digest: "x"}},
	} {
		var verdicts []verdict
		for i, point := range points {
			verdicts = append(verdicts, verdict{Node: "n" + string(rune('1'+i)), Report: &audit.Report{Compared: point}})
		}
		if err := compareNodes(verdicts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
