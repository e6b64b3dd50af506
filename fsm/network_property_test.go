package fsm

import (
	"math"

	"raftmq/commands"
	"raftmq/internal/attr"
	"raftmq/mq"
)

// networkObjects join QM1 and QM2 by a channel and a cluster. Nothing is dialled.
var networkObjects = []string{
	"DEFINE QLOCAL(X) USAGE(XMITQ)",
	"DEFINE QREMOTE(R) RNAME(A) RQMNAME(QM2) XMITQ(X)",
	"DEFINE CHANNEL(A) CHLTYPE(SDR) CONNAME(localhost) XMITQ(X)",
	"DEFINE CHANNEL(A) CHLTYPE(RCVR) MRRTY(1) CMDSCOPE(QM2)",
	"START CHANNEL(A)",
	"DEFINE QLOCAL(A) CLUSTER(C) MAXDEPTH(2) CMDSCOPE(QM2)",
	"DEFINE CHANNEL(B) CHLTYPE(CLUSRCVR) CONNAME(localhost) CLUSTER(C)",
	"DEFINE CHANNEL(C) CHLTYPE(CLUSRCVR) CONNAME(localhost) CLUSTER(C) CMDSCOPE(QM2)",
	"ALTER QMGR REPOS(C) CLWLUSEQ(ANY)",
	"ALTER TOPIC(A) CLUSTER(C)",
	"DEFINE QLOCAL(D) QSGDISP(SHARED) STREAMQ(B)",
}

// networkCommand plays a mover that keeps to the protocol only mostly.
func (g *generator) networkCommand(c *connection) commands.Command {
	var sending, receiving *handle
	for _, id := range sortedKeys(c.handles) {
		if h := c.handles[id]; h.intake != nil {
			receiving = h
		} else if h.channel != nil {
			sending = h
		}
	}
	switch roll := g.roll(12); {
	case roll < 2:
		return g.controlCommand()
	case roll < 4:
		return &commands.Put{Queue: pick(g, "R", "A"), QMgr: pick(g, "", "QM2", "FAR", "X"), Message: g.message()}
	case roll < 8 && (sending == nil || g.rarely(10)):
		return &commands.OpenSender{Channel: pick(g, "A", "A", "FAR", "B")}
	case roll < 8:
		return g.senderCommand(sending)
	case receiving == nil || g.rarely(10):
		open := &commands.OpenReceiver{Channel: "A", From: "QM1", Probe: g.rarely(10), State: commands.ChannelState{
			Sender: uint64(g.roll(2)), Run: uint64(g.roll(3)), Assigned: pick[uint64](g, 0, math.MaxUint64), Reset: int64(g.roll(2)),
		}}
		if g.rarely(2) {
			open.Channel, open.Cluster = "B", "C"
		}
		return open
	default:
		return g.receiverCommand(receiving)
	}
}

func (g *generator) senderCommand(h *handle) commands.Command {
	switch g.roll(5) {
	case 0, 1:
		return &commands.Consume{Handle: h.id, Messages: 3, Bytes: 1000, Idle: commands.Forever}
	case 2:
		return &commands.Adverts{Handle: h.id, After: pick(g, "", "QM1")}
	default:
		return &commands.Report{
			Handle: h.id, Arrived: h.channel.confirmed + uint64(g.roll(3)), Batches: g.count(), Rewind: g.rarely(3),
			Status: commands.ChannelStatus(g.roll(6)), Partner: g.name(), Problem: commands.Problem{Reason: mq.Reason(g.roll(2))},
		}
	}
}

func (g *generator) receiverCommand(h *handle) commands.Command {
	if h.channel.cluster() != "" && g.rarely(2) {
		advert := commands.Advert{Cluster: "C", QMgr: pick(g, "FAR", "FAR", "QM2", ""), Version: int64(len(g.log)), Suspended: g.rarely(3)}
		if !g.rarely(5) {
			advert.Channel = commands.Advertised{Type: attr.ClusterReceiver, Name: pick(g, "FAR", "FAR", "A", "C")}
			for _, typ := range []attr.Type{attr.QLocal, pick(g, attr.QRemote, attr.Topic, attr.QAlias)} {
				advert.Objects = append(advert.Objects, commands.Advertised{Type: typ, Name: g.name(), Settings: attr.Settings{}.With(typ, g.settings(typ))})
			}
		}
		return &commands.Learn{Handle: h.id, Advert: advert}
	}
	msg := g.message()
	if msg.Topic = pick(g, "", "A"); !g.rarely(20) {
		msg.Transmission = &mq.Transmission{
			Queue: g.name(), QueueManager: pick(g, "", "QM2", "QM1", "FAR"), Hops: pick(g, 0, math.MaxInt, -1), Streamed: g.rarely(3),
		}
	}
	next := h.channel.peer(h.intake.from).confirmed + uint64(len(h.intake.staged)) + 1
	return &commands.Transfer{Handle: h.id, Number: pick(g, next, next, 0), Last: !g.rarely(3), Attempt: g.count(), Message: msg}
}

func (g *generator) controlCommand() commands.Command {
	admin := commands.Admin{Type: attr.AnyChannel, Name: pick(g, "A", "A", "B", "FAR")}
	all := []commands.Command{
		&commands.Start{Admin: admin}, &commands.Start{Admin: admin}, &commands.Stop{Admin: admin}, &commands.Ping{Admin: admin},
		&commands.Pinged{Channel: admin.Name}, &commands.Reset{Admin: admin}, &commands.Delete{Admin: admin},
		&commands.Resolve{Admin: admin, Commit: g.rarely(2)}, &commands.Resolve{Admin: admin},
		&commands.Suspend{Cluster: "C"}, &commands.Resume{Cluster: "C"},
		&commands.Reset{Admin: commands.Admin{Type: attr.QMgrCluster, Name: "C"}, Member: "FAR"},
		&commands.CreateQueueManager{Name: pick(g, "QM2", "QM3", "")}, &commands.DeleteQueueManager{Name: pick(g, "QM2", "QM1", "QM3"), Force: g.rarely(2)},
	}
	return all[g.roll(len(all))]
}
