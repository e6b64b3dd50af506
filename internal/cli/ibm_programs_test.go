package cli

import (
	"strings"
	"testing"
	"time"

	"raftmq/cluster"
	"raftmq/mq"
)

func TestFailuresNeverExitWithZero(t *testing.T) {
	for reason := mq.Reason(2000); reason < 5000; reason++ {
		if code := exitCodeOf(reason); code < 1 || code > 255 {
			t.Fatalf("reason %d exits with %d", reason, code)
		}
	}
}

func TestAmqsbcgLayout(t *testing.T) {
	var out strings.Builder
	writeDescriptor(&out, &mq.Message{
		Expiry: 1234 * time.Millisecond, Persistence: mq.Persistent, Priority: mq.PriorityOf(7), MsgID: mq.ID{0xAB},
		UserIdentifier: "app\n", PutTime: time.Date(2031, 2, 3, 5, 5, 6, 78e6, time.FixedZone("", 3600)),
	})
	writeHeaders(&out, &mq.Message{Topic: "a/\x1b", DeadLetter: &mq.DeadLetter{Reason: mq.QueueFull, Queue: "Q"}})
	writeProperties(&out, mq.Properties{"b": mq.ValueOf([]byte{0xC0}), "a": mq.ValueOf("x"), "c": mq.ValueOf(5)})
	writeBodyDump(&out, []byte("sixteen bytes...\x00é"))
	for _, want := range []string{
		"  Expiry   : 13  Feedback : 0\n",
		"  Priority : 7  Persistence : 1\n",
		"  MsgId : X'AB" + strings.Repeat("0", 46) + "'\n",
		`  UserIdentifier : 'app\n       '`,
		"  PutDate  : '20310203'    PutTime  : '04050607'\n",
		`  MQTopicString : 'a/\x1b'`,
		"  Reason : 2053 (MQRC_Q_FULL)\n  DestQName      : 'Q   ",
		"  a : 'x'\n  b : X'C0'\n  c : 5\n",
		" length - 19 of 19 bytes\n \n" +
			"00000000:  7369 7874 6565 6E20 6279 7465 732E 2E2E           'sixteen bytes...'\n" +
			"00000010:  00C3 A9                                           '...             '\n",
	} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("no %q in\n%s", want, out.String())
		}
	}
}

func TestDspmqListsACluster(t *testing.T) {
	status := cluster.Status{Leader: "b", QueueManagers: []string{"QM1"}, Members: []cluster.MemberStatus{
		{Name: "a", Role: "follower", PeerAddress: "alpha:2414", BacklogBytes: 1500},
		{Name: "b", Role: "leader", PeerAddress: "beta:2414", InSync: true},
		{Name: "c", Role: "unreachable", PeerAddress: "gamma:2414"},
	}}
	options := dspmqOptions{views: []string{"all"}, instances: true}
	want := `QMNAME(QM1)                                               STATUS(Running) DEFAULT(yes) ROLE(Active) INSTANCE(b) INSYNC(yes) QUORUM(1/3)
 INSTANCE(a) ROLE(Replica) REPLADDR(alpha) CONNACTV(yes) INSYNC(no) BACKLOG(2) CONNINST(yes)
 INSTANCE(b) ROLE(Active) REPLADDR(beta) CONNACTV(yes) INSYNC(yes) BACKLOG(0) CONNINST(yes)
 INSTANCE(c) ROLE(Unknown) REPLADDR(gamma) CONNACTV(no) INSYNC(no) BACKLOG(0) CONNINST(no)
`
	if got := options.listing(status); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
	status.Leader, status.Members[1].Role = "", "candidate"
	if got := options.listing(status); !strings.Contains(got, "STATUS(Status not available) DEFAULT(yes) ROLE(Unknown)") {
		t.Errorf("with no leader, got\n%s", got)
	}
}
