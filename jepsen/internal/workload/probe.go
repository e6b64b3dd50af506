package workload

import (
	"context"
	"fmt"

	"raftmq/jepsen/internal/history"
)

const (
	probeWorkload = "probe"
	probeQueue    = "PROBE"
)

func (w *World) probe() *Env { return &Env{World: w, Workload: probeWorkload} }

// SetupProbe defines what Probe needs.
func (w *World) SetupProbe(ctx context.Context, site Site) error {
	return w.probe().Define(ctx, site, "DEFINE QLOCAL("+probeQueue+") MAXDEPTH(999999999)")
}

// Probe shows that a site serves, by a put on a new connection.
func (w *World) Probe(ctx context.Context, site Site) error {
	return w.probe().Once(ctx, site, "prober", func(ctx context.Context, c *Client) error {
		op := c.Start(history.Put, probeQueue)
		op.Value = c.NextValue()
		id, err := c.Put(ctx, probeQueue, message(op.Value))
		c.Sent(op, id, err)
		return err
	})
}

// Deserted returns nil once the site has ended every connection of the workloads.
func (w *World) Deserted(ctx context.Context, site Site) error {
	return w.probe().Once(ctx, site, "census", func(ctx context.Context, c *Client) error {
		result, err := c.MQSC(ctx, "DISPLAY CONN(*) USERID APPLTAG")
		if err != nil {
			return err
		}
		for _, conn := range result.Objects {
			// One whose node died has the door's lease, which is long to wait for.
			if _, abandoned := w.abandoned.Load(conn.Get("APPLTAG")); abandoned {
				_, _ = c.MQSC(ctx, "STOP CONN("+conn.Get("CONN")+")") // the next census tells
			}
		}
		for _, conn := range result.Objects {
			for _, workload := range All() {
				if conn.Get("USERID") == workload.Name {
					return fmt.Errorf("the connection %s has not ended", conn.Get("APPLTAG"))
				}
			}
		}
		return nil
	})
}
