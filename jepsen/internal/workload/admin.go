package workload

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"raftmq/jepsen/internal/history"
	"raftmq/mq"
)

const (
	adminAlias = "ADMIN.ALIAS"
	adminA     = "ADMIN.A"
	adminB     = "ADMIN.B"
	adminCopy  = "ADMIN.COPY"
	// putsPerHandle is few, since CLEAR and DELETE are refused on an open queue.
	putsPerHandle = 4
)

// admin changes two queues and an alias while others put to them. An Admin op has
// its command as Text. A put through a handle has the Start of its open as Number.
func admin() Workload {
	return Workload{
		Name: "admin",
		Setup: func(ctx context.Context, e *Env) error {
			return e.Define(ctx, Near, "DEFINE QLOCAL("+adminA+") "+roomy, "DEFINE QLOCAL("+adminB+") "+roomy,
				"DEFINE QLOCAL("+adminCopy+") "+roomy, "DEFINE QALIAS("+adminAlias+") TARGET("+adminA+")")
		},
		Run: func(ctx context.Context, e *Env) {
			e.Play(ctx, Near, "administrator", new(administrator).play)
			for _, name := range []string{adminAlias, adminA, adminB} {
				e.Play(ctx, Near, "put-one to "+name, waitingProducer(toName(name), 35*time.Millisecond))
			}
			e.Play(ctx, Near, "opener", openAndPut)
		},
		Finish: func(ctx context.Context, e *Env) error {
			return e.Once(ctx, Near, "drain", func(ctx context.Context, c *Client) error {
				return errors.Join(sweep(ctx, c, adminA), sweep(ctx, c, adminB), sweep(ctx, c, adminCopy))
			})
		},
	}
}

func openAndPut(ctx context.Context, c *Client) error {
	for c.Pause(ctx, 60*time.Millisecond) {
		name, opened := pick(c, adminAlias, adminAlias, adminA, adminB), c.Recorder.Now()
		q, err := c.openQueue(ctx, name, mq.Output)
		if doneFor(ctx, err) {
			return err
		} else if err != nil {
			continue
		}
		for range putsPerHandle {
			op := c.Start(history.Put, name)
			op.Value, op.Number = c.NextValue(), int64(opened)
			id, err := q.Put(ctx, message(op.Value))
			if c.Sent(op, id, err); doneFor(ctx, err) {
				return err
			}
			c.Pause(ctx, 10*time.Millisecond)
		}
		if err := q.Close(ctx); doneFor(ctx, err) {
			return err
		}
	}
	return nil
}

// administrator makes all the changes and takes all the messages, one call at a
// time, so that the checker knows their order.
type administrator struct {
	conn string // the last to have acted
}

func (a *administrator) play(ctx context.Context, c *Client) error {
	if err := a.takeOver(ctx, c); err != nil {
		return err
	}
	for c.Pause(ctx, 20*time.Millisecond) {
		var err error
		if c.Random.IntN(4) == 0 {
			err = sweep(ctx, c, pick(c, adminA, adminB, adminCopy))
		} else {
			op := nextChange(c)
			_, err = c.MQSC(ctx, op.Text)
			c.End(op, err)
		}
		if doneFor(ctx, err) {
			return err
		}
	}
	return nil
}

// takeOver waits until the cluster has ended the previous connection. From then
// on a command that it left in doubt cannot take effect, and it holds no message.
func (a *administrator) takeOver(ctx context.Context, c *Client) error {
	for a.conn != "" && c.Running() {
		all, err := c.MQSC(ctx, "DISPLAY CONN(*) APPLTAG")
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(all.Objects, func(conn mq.Object) bool { return conn.Get("APPLTAG") == a.conn }) {
			break
		}
		c.Pause(ctx, idleWait)
	}
	a.conn = c.template.Conn
	return nil
}

// nextChange leans to the settings under which puts succeed.
func nextChange(c *Client) history.Op {
	queue := pick(c, adminA, adminB)
	put := pick(c, "PUT(DISABLED)", "PUT(ENABLED)", "PUT(ENABLED)", "PUT(ENABLED)", "PUT(ENABLED)")
	object, command := queue, pick(c,
		"ALTER QLOCAL(%s) "+put,
		"ALTER QLOCAL(%s) "+pick(c, "MAXDEPTH(0)", roomy, roomy, roomy, roomy),
		"ALTER QLOCAL(%s) "+pick(c, "STREAMQ("+adminCopy+")", "STREAMQ(' ')"),
		pick(c, "CLEAR QLOCAL(%s)", "CLEAR QLOCAL(%s)", "DELETE QLOCAL(%s) PURGE", "DELETE QLOCAL(%s) NOPURGE"),
		"DEFINE QLOCAL(%s) "+roomy,
		"DEFINE QLOCAL(%s) "+roomy)
	if c.Random.IntN(4) == 0 {
		object, command = adminAlias, "ALTER QALIAS(%s) "+pick(c, put, "TARGET("+queue+") FORCE")
	}
	op := c.Start(history.Admin, object)
	op.Text = fmt.Sprintf(command, object)
	return op
}

// sweep empties a queue, if it exists.
func sweep(ctx context.Context, c *Client, name string) error {
	q, err := c.openQueue(ctx, name, mq.Input)
	if errors.Is(err, mq.UnknownObjectName) {
		return nil
	} else if err != nil {
		return err
	}
	return errors.Join(c.exhaust(ctx, name, q), q.Close(ctx))
}
