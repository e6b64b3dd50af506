package workload

import (
	"context"
	"time"
)

const (
	// soleQueue has one taker at a time, which sees the whole of its order.
	soleQueue = "QUEUE.SOLE"
	// sharedQueue has getters and a consumer that compete.
	sharedQueue = "QUEUE.SHARED"
)

func queue() Workload {
	const ms = time.Millisecond
	return Workload{
		Name: "queue",
		Setup: func(ctx context.Context, e *Env) error {
			return e.Define(ctx, Near, "DEFINE QLOCAL("+soleQueue+") "+roomy, "DEFINE QLOCAL("+sharedQueue+") "+roomy)
		},
		Run: func(ctx context.Context, e *Env) {
			e.Play(ctx, Near, "sole producer", waitingProducer(toQueue(soleQueue), 10*ms))
			e.Play(ctx, Near, "sole pipeline", pipelinedProducer(toQueue(soleQueue), 64, 70*ms))
			e.Play(ctx, Near, "sole consumer", consumer(fromQueue(soleQueue), 128, 100, 0))

			e.Play(ctx, Near, "shared producer", waitingProducer(toQueue(sharedQueue), 10*ms))
			e.Play(ctx, Near, "shared put-one", waitingProducer(toName(sharedQueue), 10*ms))
			e.Play(ctx, Near, "shared pipeline", pipelinedProducer(toQueue(sharedQueue), 16, 50*ms))
			e.Play(ctx, Near, "shared getter 1", getter(fromQueue(sharedQueue), 2*ms))
			e.Play(ctx, Near, "shared getter 2", getter(fromQueue(sharedQueue), 2*ms))
			e.Play(ctx, Near, "shared consumer", consumer(fromQueue(sharedQueue), 8, 100, 2*ms))
		},
		Finish: func(ctx context.Context, e *Env) error {
			return e.drainQueues(ctx, Near, soleQueue, sharedQueue)
		},
	}
}
