package workload

import (
	"context"
	"fmt"
	"time"

	"raftmq/internal/chans"
)

const (
	channelName   = "CHANNEL.LINK"
	channelRemote = "CHANNEL.OUT" // on Near
	channelXmitQ  = "CHANNEL.XMIT"
	channelTarget = "CHANNEL.IN" // on Far
	// endlessRetries outlast any round, so that a stop is never the fault's doing.
	endlessRetries = "999999"
)

// channel sends from one cluster to the other.
func channel() Workload {
	const ms = time.Millisecond
	return Workload{
		Name:     "channel",
		NeedsFar: true,
		Setup: func(ctx context.Context, e *Env) error {
			err := e.Define(ctx, Far,
				"DEFINE QLOCAL("+channelTarget+") "+roomy,
				"DEFINE CHANNEL("+channelName+") CHLTYPE(RCVR) MRTMR(100) MRRTY("+endlessRetries+")")
			if err != nil {
				return err
			}
			return e.Define(ctx, Near,
				"DEFINE QLOCAL("+channelXmitQ+") USAGE(XMITQ) "+roomy,
				"DEFINE QREMOTE("+channelRemote+") RNAME("+channelTarget+") RQMNAME("+FarQMgr+") XMITQ("+channelXmitQ+")",
				"DEFINE CHANNEL("+channelName+") CHLTYPE(SDR) XMITQ("+channelXmitQ+") CONNAME('"+e.Conname(Far)+"')"+
					" SHORTTMR(1) SHORTRTY("+endlessRetries+")",
				"START CHANNEL("+channelName+")")
		},
		Run: func(ctx context.Context, e *Env) {
			e.Play(ctx, Near, "producer", waitingProducer(toQueue(channelRemote), 30*ms))
			e.Play(ctx, Near, "put-one", waitingProducer(toName(channelRemote), 50*ms))
			e.Play(ctx, Near, "pipeline", pipelinedProducer(toQueue(channelRemote), 16, 120*ms))
			e.Play(ctx, Far, "consumer", consumer(fromQueue(channelTarget), 64, 500, 0))
		},
		Finish: func(ctx context.Context, e *Env) error {
			if err := e.Once(ctx, Near, "watcher", awaitTransmission); err != nil {
				return err
			}
			return e.drainQueues(ctx, Far, channelTarget)
		},
	}
}

// awaitTransmission waits until the receiver has stored every message.
func awaitTransmission(ctx context.Context, c *Client) error {
	var stuck string
	for {
		queue, err := c.MQSC(ctx, "DISPLAY QLOCAL("+channelXmitQ+") CURDEPTH")
		if err != nil {
			return fmt.Errorf("%s%w", stuck, err)
		}
		depth := queue.Objects[0].Get("CURDEPTH")
		if depth == "0" {
			return nil
		}
		if status, err := c.MQSC(ctx, "DISPLAY CHSTATUS("+channelName+") ALL"); err == nil && len(status.Objects) > 0 {
			link := status.Objects[0]
			stuck = fmt.Sprintf("%s messages wait for a channel that is %s (%s): ", depth, link.Get("STATUS"), link.Get("PROBLEM"))
		}
		chans.Sleep(ctx, idleWait)
	}
}
