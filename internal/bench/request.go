package bench

import (
	"bytes"
	"cmp"
	"context"
	crand "crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"raftmq/client"
	"raftmq/mq"
)

// requestWorkload is request and reply as IBM measures it: persistent messages, a
// reply queue that all share, and every get and put under syncpoint, which makes
// three commits a round trip.
const requestWorkload = "request"

const (
	requestBytes   = 2 << 10
	manyRequesters = 64
	replyQueue     = "BENCH.REPLIES"
)

type requestResult struct {
	Workload   string `json:"workload"`
	Requesters int    `json:"requesters"` // and as many responders
	Size       int    `json:"size"`
	Turns      int    `json:"turns"`
	RoundTrips spread `json:"round_trips_per_second"`
	P50        spread `json:"p50_ms"`
	P99        spread `json:"p99_ms"`
}

func (r requestResult) String() string {
	return fmt.Sprintf("%s  %s round trips/s; p50 %.2f ms, p99 %.2f ms  (requesters %d, as many responders, %d bytes, %d turns)",
		r.Workload, r.RoundTrips.text(0), r.P50.Median, r.P99.Median, r.Requesters, r.Size, r.Turns)
}

func (r *rig) requests(ctx context.Context) error {
	if err := r.script(ctx, r.Servers, fmt.Sprintf(defineQueue, replyQueue)); err != nil {
		return err
	}
	size, crowds := cmp.Or(r.Size, requestBytes), []int{1, manyRequesters}
	turns, err := byTurns(r.Turns, crowds, func(requesters int) (waits, error) { return r.roundTrips(ctx, requesters, size) })
	if err != nil {
		return err
	}
	for i, requesters := range crowds {
		if err := r.report(requestResult{
			Workload: requestWorkload, Requesters: requesters, Size: size, Turns: r.Turns,
			RoundTrips: spreadOf(turns[i], waits.rate), P50: spreadOf(turns[i], waits.p50), P99: spreadOf(turns[i], waits.p99),
		}); err != nil {
			return err
		}
	}
	return nil
}

// roundTrips is one turn, which has its share of the duration.
func (r *rig) roundTrips(ctx context.Context, requesters, size int) (waits, error) {
	defer r.disconnect()
	conns, err := r.dial(ctx, 2*requesters)
	if err != nil {
		return waits{}, err
	}
	parties := make([]party, len(conns))
	if err := share(ctx, connectingAtOnce, len(conns), func(ctx context.Context, _, i int) error {
		if i < requesters {
			return parties[i].open(ctx, conns[i], replyQueue, r.queue)
		}
		return parties[i].open(ctx, conns[i], r.queue, replyQueue)
	}); err != nil {
		return waits{}, err
	}

	group, ctx := errgroup.WithContext(ctx)
	serving, stop := context.WithCancel(ctx)
	for _, responder := range parties[requesters:] {
		group.Go(func() error { return responder.respond(serving) })
	}
	message, times := randomMessages(size), make([][]time.Duration, requesters)
	start, span := time.Now(), r.Duration/time.Duration(r.Turns)
	var elapsed time.Duration
	group.Go(func() error {
		defer stop()
		defer func() { elapsed = time.Since(start) }()
		return share(ctx, requesters, requesters, func(ctx context.Context, _, i int) error {
			for len(times[i]) == 0 || time.Since(start) < span {
				asked := time.Now()
				if err := parties[i].request(ctx, message()); err != nil {
					return err
				}
				times[i] = append(times[i], time.Since(asked))
			}
			return nil
		})
	})
	err = group.Wait()
	return waits{slices.Concat(times...), elapsed}, err
}

// party is a requester or a responder. It waits for its gets and commits: a put
// that failed would back its commit out.
type party struct {
	conn    *client.Conn
	in, out *client.Queue
}

func (p *party) open(ctx context.Context, conn *client.Conn, in, out string) (err error) {
	p.conn = conn
	if p.in, err = conn.Open(ctx, in, mq.InputShared); err == nil {
		p.out, err = conn.Open(ctx, out, mq.Output)
	}
	return err
}

func (p *party) request(ctx context.Context, request *mq.Message) error {
	crand.Read(request.MsgID[:])
	request.ReplyToQ = replyQueue
	tx := p.conn.Begin()
	tx.PutAsync(ctx, p.out, request)
	if err := tx.Commit(ctx); err != nil {
		return err
	}
	return p.conn.Transact(ctx, func(tx *client.Tx) error {
		reply, err := tx.Get(ctx, p.in, client.MatchCorrelID(request.MsgID), client.WaitForever())
		if err == nil && !bytes.Equal(reply.Body, request.Body) {
			return errors.New("a reply does not echo its request")
		}
		return err
	})
}

// respond echoes requests until ctx ends.
func (p *party) respond(ctx context.Context) error {
	for {
		err := p.conn.Transact(ctx, func(tx *client.Tx) error {
			request, err := tx.Get(ctx, p.in, client.WaitForever())
			if err == nil {
				tx.PutAsync(ctx, p.out, &mq.Message{Persistence: mq.Persistent, CorrelID: request.MsgID, Body: request.Body})
			}
			return err
		})
		if ctx.Err() != nil {
			return nil
		} else if err != nil {
			return err
		}
	}
}
