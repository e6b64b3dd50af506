package server

import (
	"context"
	"fmt"

	"raftmq/cluster"
	"raftmq/internal/backup"
	"raftmq/internal/door/native"
	"raftmq/internal/wire"
)

// maxBackups is how many backups a node feeds at once. Each may read its whole
// disk, and keeps retention waiting.
const maxBackups = 2

// operator answers the calls that change members and take backups.
type operator struct {
	node    *cluster.Node
	dataDir string
}

func newOperator(node *cluster.Node, dataDir string) *operator {
	return &operator{node: node, dataDir: dataDir}
}

func (o *operator) members(ctx context.Context, r native.Request) error {
	asked, err := arguments[wire.MemberChange](r)
	if err != nil {
		return err
	}
	switch asked.Change {
	case wire.AddMember:
		return o.node.AddMember(ctx, cluster.Peer{Name: asked.Name, Address: asked.Address})
	case wire.RemoveMember:
		return o.node.RemoveMember(ctx, asked.Name)
	case wire.TransferLeadership:
		return o.node.TransferLeadership(ctx, asked.Name)
	}
	return fmt.Errorf("this node does not know the change %.64q", asked.Change)
}

func (o *operator) backup(ctx context.Context, r native.Request) error {
	request, err := arguments[backup.Request](r)
	if err != nil {
		return err
	}
	defer o.node.PinHistory()()
	// Status comes first, since it gives a follower time to learn of the latest commit.
	clusterID := o.node.Status(ctx).ClusterID
	if err := o.node.Flush(); err != nil {
		return err
	}
	return backup.Send(ctx, o.dataDir, clusterID, request, byteEmitter(r.Emit))
}

type byteEmitter func(any) error

func (emit byteEmitter) Write(p []byte) (int, error) {
	if err := emit(wire.Bytes(p)); err != nil {
		return 0, err
	}
	return len(p), nil
}
