package main

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"raftmq/client"
	"raftmq/internal/localcluster"
	"raftmq/mq"
)

const (
	channelMessages = 100_000
	// stretchBytes is what the link carries for each fault: more than a mover has
	// in flight, and so little that messages are left after the last.
	stretchBytes = 1 << 20
)

// site is a cluster with one queue manager, and a connection to it.
type site struct {
	*lab
	admin *client.Conn
}

func newSite(t *testing.T, qmgr string) *site {
	l := emptyLab(t, qmgr)
	return &site{l, l.connect()}
}

// show returns an attribute of the one object that a DISPLAY finds, or blank.
func (s *site) show(display, keyword string) string {
	result, err := s.admin.MQSC(s.ctx, "DISPLAY "+display+" ALL")
	if err != nil || len(result.Objects) != 1 {
		return ""
	}
	return result.Objects[0].Get(keyword)
}

func (s *site) awaitShown(display, keyword, want string) {
	s.Helper()
	s.await(fmt.Sprintf("%s to show %s(%s)", display, keyword, want), func() bool { return s.show(display, keyword) == want })
}

func (s *site) depth(queue string) int {
	s.Helper()
	depth, err := strconv.Atoi(s.show("QLOCAL("+queue+")", "CURDEPTH"))
	s.must(err)
	return depth
}

// killLeader restarts it at once.
func (s *site) killLeader(leader int) {
	s.nodes.Kill(leader)
	s.must(s.nodes.Restart(leader))
}

// joinSites starts a channel from NEAR to FAR, by which a put to Q reaches Q.
func joinSites(t *testing.T) (near, far *site, k *link) {
	near, far = newSite(t, "NEAR"), newSite(t, "FAR")
	k = far.newLink()
	far.mqsc(`DEFINE QLOCAL(Q) MAXDEPTH(999999999)
		DEFINE CHANNEL(TO.FAR) CHLTYPE(RCVR)`)
	near.mqsc(`DEFINE QLOCAL(FAR) USAGE(XMITQ) MAXDEPTH(999999999)
		DEFINE QREMOTE(Q) RNAME(Q) RQMNAME(FAR)
		DEFINE CHANNEL(TO.FAR) CHLTYPE(SDR) XMITQ(FAR) CONNAME('` + k.conname + `')
		START CHANNEL(TO.FAR)`)
	near.awaitShown("CHSTATUS(TO.FAR)", "STATUS", "RUNNING")
	return near, far, k
}

func TestChannelIsExactAcrossKillsAndCuts(t *testing.T) {
	t.Parallel()
	near, far, k := joinSites(t)
	far.killAll()
	near.awaitShown("CHSTATUS(TO.FAR)", "STATUS", "RETRYING")
	near.run(numbers(1, channelMessages), "put", "Q")
	if waiting := near.depth("FAR"); waiting != channelMessages {
		t.Fatalf("while the target is down %d messages wait, want %d", waiting, channelMessages)
	}
	k.allow(0)
	far.restartAll()

	var nearLeader, farLeader int
	killNear, killFar := func() { near.killLeader(nearLeader) }, func() { far.killLeader(farLeader) }
	killBoth := func() { killNear(); killFar() }
	freeze := func() { near.awaitShown("CHSTATUS(TO.FAR)", "STATUS", "RETRYING") }
	for _, round := range []struct {
		name    string
		fault   func()
		flowing bool // it comes at full speed, and not once answers are held back
	}{
		{"a cut", k.cut, false},
		{"a frozen link", freeze, false},
		{"a kill of the sender's leader", killNear, false},
		{"a kill of the receiver's leader", killFar, false},
		{"a kill of both leaders", killBoth, false},
		{"a cut at speed", k.cut, true},
		{"a kill of the sender's leader at speed", killNear, true},
		{"a kill of the receiver's leader at speed", killFar, true},
	} {
		nearLeader, farLeader = near.settledLeader(), far.settledLeader()
		before := far.depth("Q")
		k.allow(stretchBytes)
		near.await("the moment for "+round.name, func() bool {
			deaf, arrived := k.left() <= deafBytes, far.depth("Q")
			// Messages that are counted on both sides have arrived, and the sender does not know.
			return arrived > before && (round.flowing || deaf && arrived+near.depth("FAR") > channelMessages)
		})
		round.fault()
		arrived, waiting := far.depth("Q"), near.depth("FAR")
		t.Logf("%s: %d have arrived and %d wait", round.name, arrived, waiting)
		if arrived >= channelMessages {
			t.Fatalf("%s came after the last message", round.name)
		}
	}

	k.allow(unlimited)
	near.awaitShown("QLOCAL(FAR)", "CURDEPTH", "0")
	if count := far.counted("Q", far.run("", "get", "Q")); count != channelMessages {
		t.Fatalf("%d messages arrived, want %d", count, channelMessages)
	}
}

func TestRequestAndReplyCrossClusters(t *testing.T) {
	t.Parallel()
	near, far, _ := joinSites(t)
	near.mqsc("DEFINE CHANNEL(TO.NEAR) CHLTYPE(RCVR)")
	far.mqsc(`DEFINE QLOCAL(NEAR) USAGE(XMITQ)
		DEFINE CHANNEL(TO.NEAR) CHLTYPE(SDR) XMITQ(NEAR) CONNAME('` + localcluster.ConnectionName(near.nodes.Addresses()) + `')
		START CHANNEL(TO.NEAR)`)
	const rounds = 3
	requester := near.command("request", "Q", "--wait", testLimit.String())
	var replies strings.Builder
	requester.Stdin, requester.Stdout = strings.NewReader(numbers(1, rounds)), &replies
	near.must(requester.Start())

	requests, err := far.admin.Open(far.ctx, "Q", mq.Input)
	far.must(err)
	for round := range rounds {
		request, err := requests.Get(far.ctx, client.WaitForever())
		far.must(err)
		if kind := near.show("QLOCAL("+request.ReplyToQ+")", "DEFTYPE"); kind != "TEMPDYN" || request.ReplyToQMgr != "NEAR" {
			t.Fatalf("the reply is to go to %s at %s, which is %q", request.ReplyToQ, request.ReplyToQMgr, kind)
		}
		if round > 0 {
			victim := []*site{near, far}[round%2]
			victim.killLeader(victim.settledLeader())
		}
		far.must(far.admin.Reply(far.ctx, request, mq.Text(string(request.Body))))
	}
	near.succeeded(requester, requester.Wait())
	if count := near.counted("the replies", replies.String()); count != rounds {
		t.Fatalf("%d replies came, want %d", count, rounds)
	}
}

func TestClusterQueueSharesLoadByWeight(t *testing.T) {
	t.Parallel()
	front, heavy, light := newSite(t, "FRONT"), newSite(t, "HEAVY"), newSite(t, "LIGHT")
	conname := func(s *site) string { return "CONNAME('" + localcluster.ConnectionName(s.nodes.Addresses()) + "')" }
	front.mqsc(`ALTER QMGR REPOS(SHOP)
		DEFINE CHANNEL(TO.FRONT) CHLTYPE(CLUSRCVR) CLUSTER(SHOP) ` + conname(front))
	for host, channel := range map[*site]string{heavy: "CHANNEL(TO.HEAVY) CHLTYPE(CLUSRCVR) CLWLWGHT(75)", light: "CHANNEL(TO.LIGHT) CHLTYPE(CLUSRCVR) CLWLWGHT(25)"} {
		host.mqsc(`DEFINE QLOCAL(ORDERS) CLUSTER(SHOP) DEFBIND(NOTFIXED)
			DEFINE ` + channel + ` CLUSTER(SHOP) ` + conname(host) + `
			DEFINE CHANNEL(TO.FRONT) CHLTYPE(CLUSSDR) CLUSTER(SHOP) ` + conname(front))
	}
	front.awaitShown("CHSTATUS(TO.HEAVY)", "STATUS", "RUNNING")
	front.awaitShown("CHSTATUS(TO.LIGHT)", "STATUS", "RUNNING")
	front.await("both instances to be known", func() bool {
		return strings.Count(front.run("DISPLAY QCLUSTER(ORDERS)", "mqsc"), "QUEUE(ORDERS)") == 2
	})

	front.run(numbers(1, 400), "put", "ORDERS")
	front.await("the puts to arrive", func() bool { return heavy.depth("ORDERS")+light.depth("ORDERS") == 400 })
	if share := light.depth("ORDERS"); share < 98 || share > 102 {
		t.Fatalf("the instance with a quarter of the weight got %d of 400", share)
	}

	before := light.depth("ORDERS")
	heavy.killAll()
	front.awaitShown("CHSTATUS(TO.HEAVY)", "STATUS", "RETRYING")
	front.run(numbers(1, 400), "put", "ORDERS")
	light.awaitShown("QLOCAL(ORDERS)", "CURDEPTH", strconv.Itoa(before+400))
	heavy.restartAll()
	front.awaitShown("CHSTATUS(TO.HEAVY)", "STATUS", "RUNNING")
}
