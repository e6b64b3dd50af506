package bench

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"raftmq/client"
	"raftmq/cluster"
	"raftmq/commands"
	"raftmq/mq"
)

// stallsWorkload times a bystander's calls while other clients give the nodes heavy work.
const stallsWorkload = "stalls"

const (
	stallMessages = 1_000_000
	// lastSelector matches only the last message of the deep queue.
	lastSelector = "amount > 100 AND currency = 'EUR'"
	// sideQueue takes the messages that must not join the deep queue.
	sideQueue      = "BENCH.SIDE"
	bystanderQueue = "BENCH.BYSTANDER"

	// A checkpoint is brought on by logging bodies of this size, one at a time, and
	// looked for after each round of them.
	ballastBytes = 256 << 10
	ballastRound = 16
	// maxBallast is several times what makes a checkpoint due.
	maxBallast = 4096
	// stalledPrefetch is what each stalled consumer asks for.
	stalledPrefetch = commands.MaxHeld / 2
	flooders        = 8
	// expiryLead is how long before the messages expire the bystander begins.
	expiryLead = 200 * time.Millisecond
	expiryPoll = 20 * time.Millisecond
	// expiryAttempts is how often the time allowed for filling the queue may double.
	expiryAttempts = 4
)

// stallsResult is what the bystander saw of one kind of event. The memory is that
// of the node that had most, with its garbage.
type stallsResult struct {
	Workload     string `json:"workload"`
	Event        string `json:"event"`
	Messages     int    `json:"messages"` // on the deep queue
	Turns        int    `json:"turns"`
	Longest      spread `json:"longest_wait_ms"`
	P50          spread `json:"p50_ms"`
	P99          spread `json:"p99_ms"`
	Rate         spread `json:"calls_per_second"`
	Seconds      spread `json:"seconds"`
	MemoryBefore spread `json:"memory_before_mib"`
	MemoryPeak   spread `json:"memory_peak_mib"`
}

func (r stallsResult) String() string {
	return fmt.Sprintf("%s  %s: longest wait %s ms; p50 %.2f ms, p99 %.2f ms; %.0f calls/s for %.1f s; a node's memory from %.0f to %s MiB  (%d turns, %d messages)",
		r.Workload, r.Event, r.Longest.text(0), r.P50.Median, r.P99.Median, r.Rate.Median, r.Seconds.Median,
		r.MemoryBefore.Median, r.MemoryPeak.text(0), r.Turns, r.Messages)
}

// stallEvent is heavy work. Only its run is watched.
type stallEvent struct {
	name    string
	prepare func(*stage, context.Context) error // or nil
	run     func(*stage, context.Context) error
}

// stallEvents are in an order in which each leaves the queues as the next needs them.
var stallEvents = []stallEvent{
	{"quiet", nil, (*stage).pause},
	{"selector browse", (*stage).fillDeep, (*stage).browseLast},
	{"selector get", nil, (*stage).getLast},
	{"checkpoint", nil, (*stage).checkpoint},
	{"stalled consumers", nil, (*stage).stallConsumers},
	{"CLEAR", nil, (*stage).clearDeep},
	{"mass expiry", (*stage).fillExpiring, (*stage).awaitExpiry},
	{"largest message", nil, (*stage).putAndGetLargest},
	{"flood", nil, (*stage).flood},
}

// stage is the clients that cause the events.
type stage struct {
	*rig
	clients  []*client.Conn
	flooders []*client.Conn
	depth    int
	largest  *mq.Message
	filling  time.Duration // how long the deep queue last took
	expires  time.Time
}

func (r *rig) stalls(ctx context.Context) error {
	s, watcher, err := r.setStage(ctx)
	if err != nil {
		return err
	}
	seen := make([][]observation, len(stallEvents))
	for turn := range r.Turns {
		for i, event := range stallEvents {
			observed, err := s.play(ctx, event, watcher)
			if err != nil {
				return fmt.Errorf("%s: %w", event.name, err)
			}
			if seen[i] = append(seen[i], observed); turn == r.Turns-1 {
				if err := r.report(s.result(event, seen[i])); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (r *rig) setStage(ctx context.Context) (*stage, *bystander, error) {
	if err := r.script(ctx, r.Servers,
		fmt.Sprintf("ALTER QMGR MAXMSGL(%d)", mq.MaxMessageBytes),
		fmt.Sprintf(defineQueue+" MAXMSGL(%d)", sideQueue, mq.MaxMessageBytes),
		fmt.Sprintf(defineQueue, bystanderQueue),
	); err != nil {
		return nil, nil, err
	}
	producers := loads["W3"].producers
	conns, err := r.dial(ctx, 1+producers+flooders)
	if err != nil {
		return nil, nil, err
	}
	queue, err := conns[0].Open(ctx, bystanderQueue, mq.Input|mq.Output)
	return &stage{
		rig: r, clients: conns[1:][:producers], flooders: conns[1+producers:],
		depth: r.shrunk(stallMessages), largest: randomMessages(r.shrunk(mq.MaxMessageBytes))(),
	}, &bystander{r, queue, randomMessages(bodyBytes)}, err
}

func (s *stage) play(ctx context.Context, event stallEvent, watcher *bystander) (observation, error) {
	if event.prepare != nil {
		if err := event.prepare(s, ctx); err != nil {
			return observation{}, err
		}
	}
	return watcher.watch(ctx, func(ctx context.Context) error { return event.run(s, ctx) })
}

func (s *stage) result(event stallEvent, turns []observation) stallsResult {
	return stallsResult{
		Workload: stallsWorkload, Event: event.name, Messages: s.depth, Turns: len(turns),
		Longest: spreadOf(turns, observation.longest), P50: spreadOf(turns, observation.p50), P99: spreadOf(turns, observation.p99),
		Rate:         spreadOf(turns, observation.rate),
		Seconds:      spreadOf(turns, func(o observation) float64 { return o.elapsed.Seconds() }),
		MemoryBefore: spreadOf(turns, func(o observation) float64 { return float64(o.memoryBefore) / (1 << 20) }),
		MemoryPeak:   spreadOf(turns, func(o observation) float64 { return float64(o.memoryPeak) / (1 << 20) }),
	}
}

// span is how long an event lasts that has no end of its own.
func (s *stage) span() time.Duration { return s.Duration / time.Duration(s.Turns) }

func (s *stage) pause(ctx context.Context) error { return sleep(ctx, s.span()) }

// payments returns a source of small messages with the properties that lastSelector reads.
func payments(currency string) func() *mq.Message {
	next := randomMessages(scaleBodyBytes)
	properties := mq.Properties{"amount": mq.ValueOf(int64(250)), "currency": mq.ValueOf(currency)}
	return func() *mq.Message {
		message := next()
		message.Properties = properties
		return message
	}
}

// fillDeep puts one message more than the depth, for the selector to take.
func (s *stage) fillDeep(ctx context.Context) error {
	start := time.Now()
	if err := putAll(ctx, s.clients, s.queue, loads["W3"].window, s.depth, payments("USD")); err != nil {
		return err
	}
	s.filling = time.Since(start)
	_, err := s.clients[0].Put(ctx, s.queue, payments("EUR")())
	return err
}

func (s *stage) browseLast(ctx context.Context) error {
	return onEach(ctx, s.clients[:1], s.queue, mq.Browse, func(ctx context.Context, _ *client.Conn, queue *client.Queue) error {
		found := 0
		for _, err := range queue.Browse(ctx, client.Selector(lastSelector)) {
			if err != nil {
				return err
			}
			found++
		}
		if found != 1 {
			return fmt.Errorf("the selector should match 1 message, and matched %d", found)
		}
		return nil
	})
}

func (s *stage) getLast(ctx context.Context) error {
	return onEach(ctx, s.clients[:1], s.queue, mq.InputShared, func(ctx context.Context, _ *client.Conn, queue *client.Queue) error {
		_, err := queue.Get(ctx, client.Selector(lastSelector))
		return err
	})
}

// checkpoint logs ballast until every node has written a checkpoint that was
// begun since. No command asks for one.
func (s *stage) checkpoint(ctx context.Context) error {
	leader, err := s.nodes.Leader(ctx)
	if err != nil {
		return err
	}
	status, err := s.nodes.Status(ctx, leader)
	if err != nil {
		return err
	}
	began := status.Members[leader].Applied
	lacksOne := func(member cluster.MemberStatus) bool {
		return !slices.ContainsFunc(member.History.Checkpoints, func(c cluster.CheckpointDigest) bool { return c.Index > began })
	}
	ballast := randomMessages(ballastBytes)
	for count := 0; count < maxBallast; count += ballastRound {
		if !slices.ContainsFunc(status.Members, lacksOne) {
			return clearOf(ctx, s.clients[0], sideQueue, count)
		}
		if err := putAll(ctx, s.clients[:1], sideQueue, 1, ballastRound, ballast); err != nil {
			return err
		}
		if status, err = s.nodes.Status(ctx, leader); err != nil {
			return err
		}
	}
	return fmt.Errorf("not every node had written one after %d MiB", maxBallast*ballastBytes>>20)
}

// stallConsumers has consumers fetch far ahead, and stop at their first message.
// The end of their loops gives back all that they hold.
func (s *stage) stallConsumers(ctx context.Context) error {
	ahead := client.Prefetch(min(max(s.depth/len(s.clients), 1), stalledPrefetch))
	return onEach(ctx, s.clients, s.queue, mq.InputShared, func(ctx context.Context, _ *client.Conn, queue *client.Queue) error {
		for delivery, err := range queue.Consume(ctx, ahead) {
			if err != nil {
				return err
			}
			err = s.pause(ctx)
			delivery.Return()
			return err
		}
		return nil
	})
}

func (s *stage) clearDeep(ctx context.Context) error {
	return clearOf(ctx, s.clients[0], s.queue, s.depth)
}

// fillExpiring fills the deep queue with messages that all expire at one moment,
// and returns just before that.
func (s *stage) fillExpiring(ctx context.Context) error {
	next := randomMessages(scaleBodyBytes)
	expiring := func() *mq.Message {
		message := next()
		message.Expiry = max(time.Until(s.expires), time.Millisecond)
		return message
	}
	allowed := s.filling + s.filling/4 + 2*expiryLead
	for range expiryAttempts {
		s.expires = time.Now().Add(allowed)
		if err := putAll(ctx, s.clients, s.queue, loads["W3"].window, s.depth, expiring); err != nil {
			return err
		}
		depth, err := depthOf(ctx, s.clients[0], s.queue)
		if err != nil {
			return err
		}
		if spare := time.Until(s.expires) - expiryLead; depth == s.depth && spare >= 0 {
			return sleep(ctx, spare)
		}
		if err := s.mqsc(ctx, clearQueue); err != nil {
			return err
		}
		allowed *= 2
	}
	return errors.New("the queue could not be filled before its messages expired")
}

func (s *stage) awaitExpiry(ctx context.Context) error {
	for time.Since(s.expires) < maxDuration {
		if depth, err := depthOf(ctx, s.clients[0], s.queue); err != nil || depth == 0 {
			return err
		}
		if err := sleep(ctx, expiryPoll); err != nil {
			return err
		}
	}
	return fmt.Errorf("messages were still queued %v after their time", maxDuration)
}

func (s *stage) putAndGetLargest(ctx context.Context) error {
	return onEach(ctx, s.clients[:1], sideQueue, mq.Output|mq.Input, func(ctx context.Context, _ *client.Conn, queue *client.Queue) error {
		if _, err := queue.Put(ctx, s.largest); err != nil {
			return err
		}
		got, err := queue.Get(ctx)
		if err == nil && !bytes.Equal(got.Body, s.largest.Body) {
			return errors.New("the message came back changed")
		}
		return err
	})
}

// flood has producers keep as many puts in flight as the client allows.
func (s *stage) flood(ctx context.Context) error {
	var stored atomic.Int64
	body, start := randomBodies(bodyBytes), time.Now()
	next := func() ([]byte, bool) { return body(), time.Since(start) < s.span() }
	if err := onEach(ctx, s.flooders, sideQueue, mq.Output, func(ctx context.Context, _ *client.Conn, queue *client.Queue) error {
		return produce(ctx, queue, commands.MaxInFlight, next, func(time.Duration) { stored.Add(1) })
	}); err != nil {
		return err
	}
	return clearOf(ctx, s.clients[0], sideQueue, int(stored.Load()))
}
