package workload

import (
	"context"

	"raftmq/client"
	"raftmq/jepsen/internal/history"
)

// unitOfWork is a Tx with its number in the record.
type unitOfWork struct {
	*client.Tx
	client *Client
	number int64
}

func (c *Client) beginUnit() unitOfWork { return unitOfWork{c.Begin(), c, c.NextUnit()} }

// start is Client.Start for a call in the unit.
func (u unitOfWork) start(kind history.Kind, object string) history.Op {
	op := u.client.Start(kind, object)
	op.Unit = u.number
	return op
}

// end commits or backs out, on record.
func (u unitOfWork) end(ctx context.Context, commit bool) error {
	var err error
	op := u.start(history.Backout, "")
	if commit {
		op.Kind, err = history.Commit, u.Commit(ctx)
	} else {
		err = u.Backout(ctx)
	}
	u.client.End(op, err)
	return err
}
