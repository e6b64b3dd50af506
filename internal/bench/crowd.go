package bench

import (
	"context"
	"fmt"
	"time"
)

// crowdWorkload kills the leader of very many connections, which all look for the
// next one at once.
const crowdWorkload = "crowd"

const crowdConnections = 10_000

type crowdResult struct {
	Workload    string `json:"workload"`
	Connections int    `json:"connections"`
	Turns       int    `json:"turns"`
	// Each connection makes one put. These are the seconds until the last is answered.
	Quiet       spread `json:"quiet_seconds"`
	AfterKill   spread `json:"after_kill_seconds"`
	TermChanges spread `json:"term_changes"`
}

func (r crowdResult) String() string {
	return fmt.Sprintf("%s  a put by each of %d connections takes %s s after SIGKILL of the leader, and %s s without; the term changed %s times  (%d turns)",
		r.Workload, r.Connections, r.AfterKill.text(1), r.Quiet.text(1), r.TermChanges.text(0), r.Turns)
}

func (r *rig) crowd(ctx context.Context) (Result, error) {
	conns, err := r.dial(ctx, r.shrunk(crowdConnections))
	if err != nil {
		return nil, err
	}
	message := randomMessages(scaleBodyBytes)
	putOnEach := func() (seconds float64, err error) {
		start := time.Now()
		err = share(ctx, waitingCallers, len(conns), func(ctx context.Context, _, i int) error {
			_, err := conns[i].Put(ctx, r.queue, message())
			return err
		})
		return time.Since(start).Seconds(), err
	}

	quiet, afterKill, terms := make([]float64, r.Turns), make([]float64, r.Turns), make([]float64, r.Turns)
	for turn := range r.Turns {
		before, _, err := r.termAndDisk(ctx)
		if err != nil {
			return nil, err
		}
		if quiet[turn], err = putOnEach(); err != nil {
			return nil, err
		}
		leader, err := r.nodes.Leader(ctx)
		if err != nil {
			return nil, err
		}
		r.nodes.Kill(leader)
		if afterKill[turn], err = putOnEach(); err != nil {
			return nil, err
		}
		if err := r.nodes.Restart(leader); err != nil {
			return nil, err
		}
		after, _, err := r.termAndDisk(ctx)
		if err != nil {
			return nil, err
		}
		terms[turn] = float64(after - before)
	}
	return crowdResult{
		Workload: crowdWorkload, Connections: len(conns), Turns: r.Turns,
		Quiet: summarise(quiet), AfterKill: summarise(afterKill), TermChanges: summarise(terms),
	}, requireDepth(ctx, conns[0], r.queue, 2*r.Turns*len(conns))
}
