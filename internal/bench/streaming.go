package bench

import (
	"context"
	"fmt"
	"sync/atomic"

	"raftmq/client"
	"raftmq/mq"
)

// streamingWorkload compares what the nodes spend on a queue that has a STREAMQ
// with what they spend on a plain one. Every load keeps many calls in flight, so
// that the syncs, which cost the same either way, hide as little as they can.
const streamingWorkload = "streaming"

const (
	largeBodyBytes = 1 << 20
	// These are the operations in one turn.
	smallPuts   = 16_384
	largePuts   = 32
	handleCalls = 8192
	// A unit of work has so many puts, or fewer if a turn would not keep every producer busy.
	unitPuts = 256
	// waitingCallers share each connection, within the default MAXHANDS.
	waitingCallers = 128
)

const (
	operationPut       = "put"
	operationOpenClose = "open+close"
	operationPutOne    = "put-one"
)

// streamingCase is one kind of operation, measured on each kind of queue.
type streamingCase struct {
	Operation  string `json:"operation"`
	Size       int    `json:"size,omitzero"`
	Syncpoint  bool   `json:"syncpoint"`
	Shared     bool   `json:"shared"`
	Operations int    `json:"operations_per_turn"`
}

type streamingResult struct {
	Workload string `json:"workload"`
	streamingCase
	Turns int `json:"turns"`
	// Plain is the CPU of all the nodes for one operation, and the others are multiples of it.
	Plain         spread `json:"plain_cpu_us"`
	BestEffort    spread `json:"bestef_ratio"`
	MustDuplicate spread `json:"mustdup_ratio"`
}

func (r streamingResult) String() string {
	what := r.Operation
	if r.Size > 0 {
		what += fmt.Sprintf(" of %d KiB", r.Size>>10)
	}
	if r.Syncpoint {
		what += ", in syncpoint"
	}
	if r.Shared {
		what += ", shared"
	}
	return fmt.Sprintf("%s  %s: plain %s µs of CPU; BESTEF %s ×, MUSTDUP %s ×  (%d turns of %d)",
		r.Workload, what, r.Plain.text(1), r.BestEffort.text(2), r.MustDuplicate.text(2), r.Turns, r.Operations)
}

// streamSource is a queue to put to. A plain one has no target.
type streamSource struct{ name, target string }

func (r *rig) streamingCases() (cases []streamingCase) {
	for _, put := range []struct{ size, count int }{{bodyBytes, smallPuts}, {largeBodyBytes, largePuts}} {
		for _, shared := range []bool{false, true} {
			for _, syncpoint := range []bool{false, true} {
				cases = append(cases, streamingCase{operationPut, put.size, syncpoint, shared, r.shrunk(put.count)})
			}
		}
	}
	return append(cases,
		streamingCase{Operation: operationOpenClose, Operations: r.shrunk(handleCalls)},
		streamingCase{Operation: operationPutOne, Size: bodyBytes, Operations: r.shrunk(handleCalls)})
}

func (r *rig) streaming(ctx context.Context) error {
	sources := map[bool][]streamSource{}
	for shared, disposition := range map[bool]string{false: "QMGR", true: "SHARED"} {
		var err error
		if sources[shared], err = r.defineSources(ctx, disposition); err != nil {
			return err
		}
	}
	conns, err := r.dial(ctx, loads["W3"].producers)
	if err != nil {
		return err
	}
	for _, c := range r.streamingCases() {
		message := randomMessages(c.Size)
		turn := func(source streamSource) (cost, error) {
			spent, err := r.costOf(ctx, c.Operations, func() error { return c.run(ctx, conns, source.name, message) })
			if err != nil {
				return cost{}, err
			}
			return spent, c.clear(ctx, conns[0], source)
		}
		// A turn that does not count lets buffers and caches grow to suit the case.
		if _, err := turn(sources[c.Shared][0]); err != nil {
			return err
		}
		costs, err := byTurns(r.Turns, sources[c.Shared], turn)
		if err != nil {
			return err
		}
		if err := r.report(streamingResult{
			Workload: streamingWorkload, streamingCase: c, Turns: r.Turns, Plain: spreadOf(costs[0], cost.microseconds),
			BestEffort: ratioOf(costs[1], costs[0], cost.microseconds), MustDuplicate: ratioOf(costs[2], costs[0], cost.microseconds),
		}); err != nil {
			return err
		}
	}
	return nil
}

// defineSources returns a plain queue, a BESTEF one and a MUSTDUP one.
func (r *rig) defineSources(ctx context.Context, disposition string) ([]streamSource, error) {
	define := func(name string) string { return fmt.Sprintf(defineQueue+" QSGDISP(%s)", name, disposition) }
	plain, target := disposition+".PLAIN", disposition+".COPIES"
	sources, commands := []streamSource{{name: plain}}, []string{define(plain), define(target)}
	for _, quality := range []string{"BESTEF", "MUSTDUP"} {
		name := disposition + "." + quality
		sources = append(sources, streamSource{name, target})
		commands = append(commands, fmt.Sprintf("%s STREAMQ(%s) STRMQOS(%s)", define(name), target, quality))
	}
	return sources, r.script(ctx, r.Servers, commands...)
}

func (c streamingCase) run(ctx context.Context, conns []*client.Conn, name string, message func() *mq.Message) error {
	switch {
	case c.Syncpoint:
		return putInUnits(ctx, conns, name, c.Operations, message)
	case c.Operation == operationPut:
		return putAll(ctx, conns, name, loads["W3"].window, c.Operations, message)
	}
	return share(ctx, len(conns)*waitingCallers, c.Operations, func(ctx context.Context, worker, _ int) error {
		conn := conns[worker%len(conns)]
		if c.Operation == operationPutOne {
			_, err := conn.Put(ctx, name, message())
			return err
		}
		queue, err := conn.Open(ctx, name, mq.Output)
		if err != nil {
			return err
		}
		return queue.Close(ctx)
	})
}

// clear also checks that every message and every copy has arrived.
func (c streamingCase) clear(ctx context.Context, conn *client.Conn, source streamSource) error {
	if c.Operation == operationOpenClose {
		return nil
	}
	if err := clearOf(ctx, conn, source.name, c.Operations); err != nil || source.target == "" {
		return err
	}
	return clearOf(ctx, conn, source.target, c.Operations)
}

// putInUnits is putAll under syncpoint. Only the commits are waited for.
func putInUnits(ctx context.Context, conns []*client.Conn, name string, count int, message func() *mq.Message) error {
	unit := min(max(count/len(conns), 1), unitPuts)
	var claimed atomic.Int64
	return onEach(ctx, conns, name, mq.Output, func(ctx context.Context, conn *client.Conn, queue *client.Queue) error {
		for {
			left := count - int(claimed.Add(int64(unit))) + unit
			if left <= 0 {
				return nil
			}
			tx := conn.Begin()
			for range min(left, unit) {
				tx.PutAsync(ctx, queue, message())
			}
			if err := tx.Commit(ctx); err != nil {
				return err
			}
		}
	})
}
