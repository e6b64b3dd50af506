package server

import (
	"context"
	"encoding/json"
	"runtime"
	"runtime/metrics"

	"raftmq/cluster"
	"raftmq/internal/audit"
	"raftmq/internal/door/native"
	"raftmq/internal/wire"
)

func calls(node *cluster.Node, dataDir string) map[string]native.Call {
	a, o := newAuditor(node, dataDir), newOperator(node, dataDir)
	return map[string]native.Call{
		wire.CallStatus: func(ctx context.Context, _ json.RawMessage, emit func(any) error) error {
			return emit(node.Status(ctx))
		},
		wire.CallHeap:        heap,
		wire.CallUsage:       usage,
		wire.CallAuditLog:    a.log,
		wire.CallAuditTrace:  a.bounded(answer(a, audit.Source.Trace)),
		wire.CallAuditAt:     a.bounded(answer(a, audit.Source.At)),
		wire.CallAuditBrowse: a.bounded(answer(a, audit.Source.Browse)),
		wire.CallAuditChoose: a.bounded(answer(a, audit.Source.Choose)),
		wire.CallAuditVerify: a.bounded(answer(a, a.verify)),
		wire.CallMembers:     o.members,
		wire.CallBackup:      o.backup,
	}
}

func heap(_ context.Context, _ json.RawMessage, emit func(any) error) error {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return emit(wire.Heap{Bytes: stats.HeapAlloc})
}

func usage(_ context.Context, _ json.RawMessage, emit func(any) error) error {
	used, err := processUsage()
	if err != nil {
		return err
	}
	memory := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(memory)
	used.MemoryBytes = int64(memory[0].Value.Uint64() - memory[1].Value.Uint64())
	return emit(used)
}
