package workload

import (
	"context"
	"errors"
	"fmt"
	"time"

	"raftmq/client"
	"raftmq/jepsen/internal/history"
	"raftmq/mq"
)

const (
	tellers         = 4
	coinsPerAccount = 16
	// usualCoin is the amount of a minted coin, and near that of the others.
	usualCoin = 1000
	// mostCoins is the most that a transfer takes, and the most that it gives.
	mostCoins = 3
	// One transfer in abandonEvery is left open, and its connection closed.
	abandonEvery = 50
	coinWait     = 20 * time.Millisecond
	tellerPace   = 30 * time.Millisecond
	observerPace = 150 * time.Millisecond
)

var accounts = []string{"TRANSFER.A", "TRANSFER.B", "TRANSFER.C", "TRANSFER.D"}

func transfer() Workload {
	return Workload{
		Name: "transfer",
		Setup: func(ctx context.Context, e *Env) error {
			var commands []string
			for _, name := range accounts {
				commands = append(commands, "DEFINE QLOCAL("+name+") "+roomy)
			}
			if err := e.Define(ctx, Near, commands...); err != nil {
				return err
			}
			return e.Once(ctx, Near, "mint", mint)
		},
		Run: func(ctx context.Context, e *Env) {
			for i := range tellers {
				e.Play(ctx, Near, fmt.Sprint("teller ", i+1), teller)
			}
			e.Play(ctx, Near, "observer", observeAccounts)
		},
		Finish: func(ctx context.Context, e *Env) error { return e.drainQueues(ctx, Near, accounts...) },
	}
}

func coin(op history.Op) *mq.Message {
	msg := message(op.Value)
	msg.Properties = mq.Properties{numberProperty: mq.ValueOf(op.Number)}
	return msg
}

func mint(ctx context.Context, c *Client) error {
	for i := range coinsPerAccount * len(accounts) {
		op := c.Start(history.Put, accounts[i%len(accounts)])
		op.Value, op.Number = c.NextValue(), usualCoin
		id, err := c.Put(ctx, op.Object, coin(op))
		if c.Sent(op, id, err); err != nil {
			return err
		}
	}
	return nil
}

func openAccounts(ctx context.Context, c *Client, opts mq.OpenOptions) ([]*client.Queue, error) {
	var open []*client.Queue
	for _, name := range accounts {
		q, err := c.openQueue(ctx, name, opts)
		if err != nil {
			return nil, err
		}
		open = append(open, q)
	}
	return open, nil
}

// teller makes transfers. After any error it leaves its unit of work open, for the
// end of the connection to back out.
func teller(ctx context.Context, c *Client) error {
	open, err := openAccounts(ctx, c, mq.Input|mq.Output)
	if err != nil {
		return err
	}
	anyAccount := func() *client.Queue { return open[c.Random.IntN(len(open))] }
	for c.Pause(ctx, tellerPace) {
		u := c.beginUnit()
		var purse int64
		for range 1 + c.Random.IntN(mostCoins) {
			amount, err := withdraw(ctx, u, anyAccount())
			if err != nil {
				return err
			}
			purse += amount
		}
		// The richer the purse, the more coins it makes, which keeps their number steady.
		for coins := min(max(purse/usualCoin+c.Random.Int64N(2), 1), mostCoins); purse > 0; coins-- {
			amount := purse
			if coins > 1 {
				amount = 1 + c.Random.Int64N(purse)
			}
			if err := deposit(ctx, u, anyAccount(), amount); err != nil {
				return err
			}
			purse -= amount
		}
		if c.Random.IntN(abandonEvery) == 0 {
			return nil
		}
		if err := u.end(ctx, c.Random.IntN(backoutEvery) > 0); err != nil {
			return err
		}
	}
	return nil
}

// withdraw takes a coin into the unit of work, by a get or by a consumer, and
// returns its amount. That is 0 if the account is empty.
func withdraw(ctx context.Context, u unitOfWork, from *client.Queue) (int64, error) {
	c := u.client
	if c.Random.IntN(2) == 0 {
		op := u.start(history.Get, from.Name())
		msg, err := u.Get(ctx, from, client.Wait(coinWait))
		if op = c.Received(op, msg, err); errors.Is(err, mq.NoMessageAvailable) {
			return 0, nil
		}
		return op.Number, err
	}
	op := u.start(history.Deliver, from.Name())
	for d, err := range from.Consume(ctx, client.Limit(1), client.Wait(coinWait)) {
		if err != nil {
			c.End(op, err)
			return 0, err
		}
		op = c.Received(op, d.Message, nil)
		u.Ack(d)
	}
	return op.Number, nil
}

func deposit(ctx context.Context, u unitOfWork, to *client.Queue, amount int64) error {
	c := u.client
	op := u.start(history.Put, to.Name())
	op.Value, op.Number = c.NextValue(), amount
	var err error
	if c.Random.IntN(2) == 0 {
		err = u.Put(ctx, to, coin(op))
	} else {
		err = u.PutTo(ctx, to.Name(), coin(op))
	}
	c.End(op, err)
	return err
}

func observeAccounts(ctx context.Context, c *Client) error {
	open, err := openAccounts(ctx, c, mq.Browse)
	for err == nil && c.Pause(ctx, observerPace) {
		q := open[c.Random.IntN(len(open))]
		// Each message has the browse's Start, since it may have been read with the first.
		op := c.Start(history.Browse, q.Name())
		for msg, err := range q.Browse(ctx) {
			if c.Received(op, msg, err); doneFor(ctx, err) {
				return err
			}
		}
	}
	return err
}
