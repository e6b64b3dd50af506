package server

import (
	"context"
	"encoding/json"
	"fmt"

	"raftmq/cluster"
	"raftmq/commands"
	"raftmq/internal/backup"
	"raftmq/internal/door/native"
	"raftmq/internal/wire"
	"raftmq/mq"
)

// maxBackups is how many backups a node feeds at once. Each may read its whole
// disk, and keeps retention waiting.
const maxBackups = 2

// operator answers the calls that change members and take backups.
type operator struct {
	node    *cluster.Node
	dataDir string
	backups chan struct{}
}

func newOperator(node *cluster.Node, dataDir string) *operator {
	return &operator{node: node, dataDir: dataDir, backups: make(chan struct{}, maxBackups)}
}

func (o *operator) members(ctx context.Context, r native.Request) error {
	var asked wire.MemberChange
	if err := json.Unmarshal(r.Args, &asked); err != nil {
		return fmt.Errorf("the call's arguments: %w", err)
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
	var request backup.Request
	if err := json.Unmarshal(r.Args, &request); err != nil {
		return fmt.Errorf("the call's arguments: %w", err)
	}
	select {
	case o.backups <- struct{}{}:
		defer func() { <-o.backups }()
	default:
		return commands.Refusef(mq.ResourceProblem, "the node is feeding its limit of %d backups; try again later, or on another node", maxBackups).Err()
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
