package fsm

import (
	"bytes"
	"strings"
	"testing"

	"raftmq/commands"
	"raftmq/internal/mqsc"
	"raftmq/mq"
)

func TestClusterSenderFollowsItsDefinition(t *testing.T) {
	s := newScript(t)
	for _, line := range []string{
		"far DEFINE CHANNEL(TO.FAR) CHLTYPE(CLUSRCVR) CONNAME(far) CLUSTER(C)",
		"DEFINE CHANNEL(TO.QM1) CHLTYPE(CLUSRCVR) CONNAME(near) CLUSTER(C)",
		"far DEFINE CHANNEL(TO.QM1) CHLTYPE(CLUSSDR) CONNAME(near) CLUSTER(C)",
		"far m: pump TO.QM1 -> nothing",
	} {
		s.check("setting up", line)
	}
	sender := func() Sender { return s.sender(s.client("a"), "TO.FAR") }
	automatic := sender()

	s.check("defining", "DEFINE CHANNEL(TO.FAR) CHLTYPE(CLUSSDR) CONNAME(far) CLUSTER(C) SSLCIPH(ANY) SSLPEER('CN=far') SCYEXIT(X)")
	defined := sender()
	if defined.PeerName != "CN=far" || defined.Revision == automatic.Revision {
		t.Errorf("after DEFINE the sender is %+v, and it had revision %d", defined, automatic.Revision)
	}

	s.check("deleting", "DELETE CHANNEL(TO.FAR)")
	deleted := sender()
	automatic.Revision, automatic.Gossip = deleted.Revision, deleted.Gossip
	if deleted != automatic || deleted.Revision == defined.Revision {
		t.Errorf("after DELETE the sender is %+v, and it had revision %d", deleted, defined.Revision)
	}
}

func TestRunningSenderMeetsTheQueueManagersObstacle(t *testing.T) {
	s := newScript(t)
	s.check("setting up", "DEFINE QLOCAL(FAR) USAGE(XMITQ)")
	s.check("setting up", "DEFINE CHANNEL(C) CHLTYPE(SDR) XMITQ(FAR) CONNAME(far) SSLCIPH(ANY)")
	s.check("setting up", "START CHANNEL(C)")
	revision := func() uint64 { return s.sender(s.client("a"), "C").Revision }
	before := revision()
	if s.check("altering", "ALTER QMGR MAXHANDS(9)"); revision() != before {
		t.Error("the mover starts afresh for MAXHANDS")
	}
	if s.check("altering", "ALTER QMGR SSLCRLNL(REVOKED)"); revision() == before || !s.m.effects.Reconfigured {
		t.Error("the mover runs on under SSLCRLNL")
	}
}

func TestStateHoldsNoSentence(t *testing.T) {
	s := newScript(t)
	s.check("setting up", "DEFINE CHANNEL(IDLE) CHLTYPE(RQSTR) CONNAME(far)")
	s.check("setting up", "DEFINE QLOCAL(FAR) USAGE(XMITQ)")
	s.check("setting up", "DEFINE CHANNEL(C) CHLTYPE(SDR) XMITQ(FAR) CONNAME(far)")
	s.check("setting up", "START CHANNEL(C)")
	mover := s.client("m")
	s.call(mover, &commands.OpenSender{Channel: "C"}, "")
	s.call(mover, &commands.Report{Handle: mover.seq, Status: commands.ChannelRetrying, Problem: commands.Problem{Reason: mq.TLSError}}, "")
	s.check("showing", "DISPLAY CHSTATUS(C) WHERE(PROBLEM EQ '"+mq.TLSError.Name()+"') STATUS -> CHANNEL(C) CHLTYPE(SDR) PROBLEM("+mq.TLSError.Name()+") STATUS(RETRYING)")

	start, _ := mqsc.Parse("START CHANNEL(IDLE)")
	note := s.call(s.client("a"), start, "").Note
	if !strings.Contains(note, "RQSTR is only stored") {
		t.Errorf("the note is %q", note)
	}
	for _, wording := range []string{note, mq.TLSError.Name()} {
		if bytes.Contains(encode(t, s.m.Freeze()), []byte(wording)) {
			t.Errorf("the state holds %q", wording)
		}
	}
}
