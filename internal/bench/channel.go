package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"raftmq/internal/localcluster"
)

// channelWorkload compares a channel between two clusters with W3 on one.
const channelWorkload = "channel"

const (
	// drainPoll is how often the transmission queue's depth is looked at, and
	// drainStall how long it may stay the same.
	drainPoll  = 10 * time.Millisecond
	drainStall = 30 * time.Second
)

type channelResult struct {
	Workload      string  `json:"workload"`
	Size          int     `json:"size"`
	Local         int     `json:"local_per_second"`
	Drained       int     `json:"drained_messages"`
	Drain         int     `json:"drain_per_second"`
	DrainRatio    float64 `json:"drain_ratio"`
	EndToEnd      int     `json:"end_to_end_per_second"`
	EndToEndRatio float64 `json:"end_to_end_ratio"`
}

func (r channelResult) String() string {
	return fmt.Sprintf("%s  local %d messages/s; draining %d (%.2f of local); end to end %d (%.2f of local)  (%d drained, %d bytes)",
		r.Workload, r.Local, r.Drain, r.DrainRatio, r.EndToEnd, r.EndToEndRatio, r.Drained, r.Size)
}

func (r *rig) channel(ctx context.Context) (_ Result, err error) {
	local, err := r.steady(ctx, "W3", r.Servers)
	if err != nil {
		return nil, err
	}
	if local.Messages == 0 {
		return nil, errors.New("no message was consumed in that time")
	}
	far, err := localcluster.Start(ctx, localcluster.Options{Executable: r.Executable, QueueManagers: []string{"FAR"}})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, far.Close()) }()
	r.queue += ".FAR"
	if err := cmp.Or(
		r.script(ctx, far.Servers(),
			"DEFINE QLOCAL("+r.queue+") MAXDEPTH(999999999)",
			"DEFINE CHANNEL(TO.FAR) CHLTYPE(RCVR)"),
		r.script(ctx, r.Servers,
			"DEFINE QLOCAL(FAR) USAGE(XMITQ) MAXDEPTH(999999999)",
			"DEFINE QREMOTE("+r.queue+") RNAME("+r.queue+") RQMNAME(FAR)",
			"DEFINE CHANNEL(TO.FAR) CHLTYPE(SDR) XMITQ(FAR) CONNAME('"+localcluster.ConnectionName(far.Addresses())+"')"),
	); err != nil {
		return nil, err
	}

	// As many as the local clients moved, so that the parts take a like time.
	r.Messages = min(r.Messages, max(int(float64(local.Messages)*r.Duration.Seconds()), 1))
	if _, err := r.fill(ctx, r.Messages, local.Size); err != nil {
		return nil, err
	}
	took, err := r.drain(ctx)
	if err != nil {
		return nil, err
	}
	if err := r.script(ctx, far.Servers(), "CLEAR QLOCAL("+r.queue+")"); err != nil {
		return nil, err
	}
	across, err := r.steady(ctx, "W3", far.Servers())
	if err != nil {
		return nil, err
	}
	drain := perSecond(r.Messages, took)
	return channelResult{
		Workload: channelWorkload, Size: local.Size, Local: local.Messages, Drained: r.Messages,
		Drain: drain, DrainRatio: float64(drain) / float64(local.Messages),
		EndToEnd: across.Messages, EndToEndRatio: float64(across.Messages) / float64(local.Messages),
	}, nil
}

// drain starts the channel, and times it until every message has arrived.
func (r *rig) drain(ctx context.Context) (time.Duration, error) {
	conn, err := r.Connect(ctx, r.Servers)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	start := time.Now()
	if _, err := conn.MQSC(ctx, "START CHANNEL(TO.FAR)"); err != nil {
		return 0, err
	}
	for waiting, moved := 0, start; ; {
		depth, err := depthOf(ctx, conn, "FAR")
		if err != nil {
			return 0, err
		}
		switch {
		case depth == 0:
			return time.Since(start), nil
		case depth != waiting:
			waiting, moved = depth, time.Now()
		case time.Since(moved) > drainStall:
			return 0, fmt.Errorf("the channel has moved nothing for %v, and %d messages wait", drainStall, depth)
		}
		if err := sleep(ctx, drainPoll); err != nil {
			return 0, err
		}
	}
}
