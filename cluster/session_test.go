package cluster

import (
	"testing"

	"raftmq/commands"
	"raftmq/fsm"
)

// A deposed leader may apply its successor's entries before it ends its sessions.
func TestAWelcomeOfAnotherLeaderDoesNotReachAWaitingSocket(t *testing.T) {
	own, other := commands.ConnID(1), commands.ConnID(2)
	table, sink := newSessionTable(), make(testSink, 8)
	table.expect(1, &Session{conn: own, sink: sink})
	for _, id := range []commands.ConnID{other, own} {
		table.route(&fsm.Effects{
			Connections: []fsm.Connection{{ID: id}},
			Replies:     []commands.Reply{{Conn: id, Kind: commands.Welcome, Seq: 1}, {Conn: id, Kind: commands.Delivery}},
		})
	}
	table.close()
	got := 0
	for reply := range sink {
		if got++; reply.Conn != own {
			t.Errorf("the socket got another connection's %+v", reply)
		}
	}
	if got != 2 {
		t.Errorf("the socket got %d replies, want its own 2", got)
	}
}
