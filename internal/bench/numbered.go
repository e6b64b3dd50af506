package bench

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"raftmq/client"
)

const (
	numberBytes = 8
	// The producer runs this long before a fault, and again once it is surely past.
	calm = 300 * time.Millisecond
)

// Sequence puts messages numbered from 1 on, and checks what became of them.
type Sequence struct {
	Size   int // of a body, which is never too short for its number
	Window int // puts in flight
	Stored int // how many puts have been acknowledged
}

// Across calls fault while it is putting, goes on until puts are acknowledged
// again, and returns the longest gap between acknowledgements since the fault.
func (s *Sequence) Across(ctx context.Context, queue *client.Queue, fault func() error) (time.Duration, error) {
	return s.across(ctx, newProducer(queue), fault)
}

func (s *Sequence) across(ctx context.Context, producer Producer, fault func() error) (time.Duration, error) {
	group, ctx := errgroup.WithContext(ctx)
	var begun, done atomic.Bool
	var acknowledged atomic.Int64
	var longest time.Duration

	group.Go(func() error {
		random, number, last := randomBodies(max(s.Size-numberBytes, 0)), s.Stored, time.Now()
		next := func() ([]byte, bool) {
			number++
			return numbered(number, random()), !done.Load()
		}
		return pipeline(ctx, producer, s.Window, next, func(time.Duration) {
			now := time.Now()
			if begun.Load() {
				longest = max(longest, now.Sub(last))
			}
			last = now
			acknowledged.Add(1)
		})
	})
	group.Go(func() error {
		defer done.Store(true)
		if err := sleep(ctx, calm); err != nil {
			return err
		}
		begun.Store(true)
		if err := fault(); err != nil {
			return err
		}
		// The old leader may have answered a window or two before the signal took effect.
		for past := acknowledged.Load() + int64(2*s.Window+8); acknowledged.Load() < past; {
			if err := sleep(ctx, 5*time.Millisecond); err != nil {
				return err
			}
		}
		return sleep(ctx, calm)
	})
	err := group.Wait()
	s.Stored += int(acknowledged.Load())
	return longest, err
}

func numbered(number int, rest []byte) []byte {
	return append(binary.BigEndian.AppendUint64(nil, uint64(number)), rest...)
}

// numberOf gives a body that is too short the number 0, which no put has.
func numberOf(body []byte) uint64 {
	if len(body) < numberBytes {
		return 0
	}
	return binary.BigEndian.Uint64(body)
}

// Tally compares a queue with the puts that were acknowledged.
type Tally struct {
	Received   int `json:"received"`
	Lost       int `json:"lost"`
	Repeated   int `json:"repeated"`
	OutOfOrder int `json:"out_of_order"`
}

func (t Tally) String() string {
	return fmt.Sprintf("%d received, %d lost, %d repeated, %d out of order", t.Received, t.Lost, t.Repeated, t.OutOfOrder)
}

// Err is nil when the queue held each message once, in order.
func (t Tally) Err() error {
	if t != (Tally{Received: t.Received}) {
		return fmt.Errorf("the queue did not hold each acknowledged message once, in order: %v", t)
	}
	return nil
}

// Drain empties a queue that should hold the sequence.
func (s *Sequence) Drain(ctx context.Context, queue *client.Queue) (Tally, error) {
	var numbers []uint64
	for delivery, err := range queue.Consume(ctx, client.Wait(0), client.Prefetch(prefetch)) {
		if err != nil {
			return Tally{}, err
		}
		numbers = append(numbers, numberOf(delivery.Body))
		delivery.Ack()
	}
	return s.tally(numbers)
}

// readBack is Drain for any broker. Not all can say that a queue is empty, so
// it puts one more message, and reads up to that.
func (s *Sequence) readBack(ctx context.Context, queue Queue) (Tally, error) {
	leader, err := queue.Settle(ctx)
	if err != nil {
		return Tally{}, err
	}
	defer queue.Disconnect()
	producer, err := queue.FailoverProducer(ctx, leader)
	if err != nil {
		return Tally{}, err
	}
	end := s.Stored + 1
	if err := producer.Put(ctx, numbered(end, nil)).Wait(ctx); err != nil {
		return Tally{}, err
	}
	consumer, err := queue.Consumer(ctx, leader)
	if err != nil {
		return Tally{}, err
	}
	var numbers []uint64
	err = consumer.Consume(ctx, func(body []byte) bool {
		numbers = append(numbers, numberOf(body))
		return numberOf(body) != uint64(end)
	})
	if err := cmp.Or(err, context.Cause(ctx)); err != nil {
		return Tally{}, fmt.Errorf("after reading back %d of %d messages: %w", len(numbers), s.Stored, err)
	}
	return s.tally(numbers[:len(numbers)-1])
}

func (s *Sequence) tally(numbers []uint64) (Tally, error) {
	t := Tally{Received: len(numbers), Lost: s.Stored}
	seen := make([]bool, s.Stored+1)
	var highest uint64
	for _, number := range numbers {
		switch {
		case number == 0 || number > uint64(s.Stored):
			return t, fmt.Errorf("message %d was delivered, and only %d were put", number, s.Stored)
		case seen[number]:
			t.Repeated++
			continue
		case number < highest:
			t.OutOfOrder++
		}
		seen[number], highest = true, max(highest, number)
		t.Lost--
	}
	return t, nil
}
