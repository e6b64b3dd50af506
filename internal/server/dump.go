package server

import (
	"context"

	"raftmq/cluster"
	"raftmq/commands"
	"raftmq/fsm"
	"raftmq/internal/audit"
	"raftmq/internal/door/native"
	"raftmq/internal/dump"
)

// maxDumps is how many dumps may run at once. Each holds a list of every object.
const maxDumps = 4

// dumpCall answers from this node's state, which it holds up only to list the objects.
func dumpCall(node *cluster.Node) native.Call {
	serve := func(ctx context.Context, r native.Request) error {
		options, err := arguments[dump.Options](r)
		if err != nil {
			return err
		}
		var configuration *fsm.Configuration
		var refusal *commands.Refusal
		node.CatchUp(ctx)
		if node.Inspect(func(m fsm.Machine) { configuration, refusal = options.Take(m, r.Caller) }); refusal != nil {
			return refusal.Err()
		}
		return dump.Write(configuration, options, func(part dump.Part) error { return audit.Sender(r.Emit).Send(part) })
	}
	return native.Call{For: native.Displayers, Serve: within(make(chan struct{}, maxDumps), "dumps", serve), Describe: describe[dump.Options]}
}
