package server

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"runtime"
	"runtime/metrics"
	"slices"
	"strings"

	"raftmq/cluster"
	"raftmq/commands"
	"raftmq/internal/audit"
	"raftmq/internal/door/native"
	"raftmq/internal/wire"
	"raftmq/mq"
)

func calls(node *cluster.Node, dataDir string) map[string]native.Call {
	a, o := newAuditor(node, dataDir), newOperator(node, dataDir)
	status := func(ctx context.Context, r native.Request) error { return r.Emit(node.Status(ctx)) }
	return map[string]native.Call{
		wire.CallStatus:      {For: native.AnyLogin, Serve: status},
		wire.CallHeap:        {For: native.Administrators, Serve: heap},
		wire.CallUsage:       {For: native.Administrators, Serve: usage},
		wire.CallAuditLog:    {For: native.Auditors, Serve: a.log, Describe: describe[audit.LogOptions]},
		wire.CallAuditTrace:  auditCall(a, audit.Source.Trace),
		wire.CallAuditAt:     auditCall(a, audit.Source.At),
		wire.CallAuditBrowse: auditCall(a, audit.Source.Browse),
		wire.CallAuditChoose: auditCall(a, audit.Source.Choose),
		wire.CallAuditDump:   auditCall(a, audit.Source.Dump),
		wire.CallDump:        dumpCall(node),
		wire.CallAuditVerify: {For: native.Verifiers, Serve: a.bounded(answer(a, a.verify)), Describe: describe[audit.VerifyOptions]},
		wire.CallMembers:     {For: native.MemberChangers, Serve: o.members, Describe: describe[wire.MemberChange]},
		wire.CallBackup:      {For: native.BackupTakers, Serve: within(make(chan struct{}, maxBackups), "backups", o.backup)},
	}
}

// within refuses a call while as many are running as there are slots.
func within(slots chan struct{}, what string, call native.Handler) native.Handler {
	return func(ctx context.Context, r native.Request) error {
		select {
		case slots <- struct{}{}:
			defer func() { <-slots }()
			return call(ctx, r)
		default:
			return commands.Refusef(mq.ResourceProblem, "the node is running its limit of %d %s; try again later, or on another node", cap(slots), what).Err()
		}
	}
}

// arguments decodes a call's arguments.
func arguments[Args any](r native.Request) (args Args, _ error) {
	if err := json.Unmarshal(r.Args, &args); err != nil {
		return args, fmt.Errorf("the call's arguments: %w", err)
	}
	return args, nil
}

// describe gives the arguments that are set, as the call will read them. It hides
// what is looked for in messages, which other auditors may have no right to see.
func describe[Args any](raw json.RawMessage) string {
	var args Args
	var fields map[string]any
	if json.Unmarshal(raw, &args) != nil {
		return "unreadable"
	}
	if canonical, err := json.Marshal(args); err != nil || json.Unmarshal(canonical, &fields) != nil {
		return "unreadable"
	}
	var words []string
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		value := fields[name]
		if value == nil || reflect.ValueOf(value).IsZero() {
			continue
		}
		if name == "Text" || name == "Selector" {
			value = "(hidden)"
		}
		words = append(words, fmt.Sprintf("%s=%v", strings.ToLower(name), value))
	}
	return strings.Join(words, " ")
}

func heap(_ context.Context, r native.Request) error {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return r.Emit(wire.Heap{Bytes: stats.HeapAlloc})
}

func usage(_ context.Context, r native.Request) error {
	used, err := processUsage()
	if err != nil {
		return err
	}
	memory := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(memory)
	used.MemoryBytes = int64(memory[0].Value.Uint64() - memory[1].Value.Uint64())
	return r.Emit(used)
}
