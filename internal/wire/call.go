package wire

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"raftmq/internal/pack"
	"raftmq/mq"
)

// The calls that a node serves.
const (
	CallStatus      = "status"       // answers one cluster.Status
	CallAuditLog    = "audit-log"    // takes audit.LogOptions, and answers each audit.Line
	CallAuditTrace  = "audit-trace"  // takes audit.TraceOptions, and answers each audit.TraceLine
	CallAuditBrowse = "audit-browse" // takes audit.BrowseRequest, and answers each audit.Browsed
	CallAuditChoose = "audit-choose" // takes audit.ChooseOptions, and answers each audit.Chosen
	CallAuditAt     = "audit-at"     // takes audit.AtRequest, and answers one audit.Moment
	CallAuditVerify = "audit-verify" // takes audit.VerifyOptions, and answers one audit.Report
	CallAuditDump   = "audit-dump"   // takes audit.DumpRequest, and answers each dump.Part
	CallDump        = "dump"         // takes dump.Options, and answers each dump.Part
	CallHeap        = "heap"         // collects garbage, and answers one Heap
	CallUsage       = "usage"        // answers one Usage, and costs next to nothing
)

// The calls that operate a cluster.
const (
	CallBackup  = "backup"  // takes backup.Request, and answers Bytes
	CallMembers = "members" // takes MemberChange, and answers nothing
)

// MemberChange asks for one of the changes below.
type MemberChange struct{ Change, Name, Address string }

// The changes of a MemberChange.
const (
	AddMember          = "add"
	RemoveMember       = "remove"
	TransferLeadership = "transfer"
)

// Bytes is an item of an answer that travels as it is, and not as JSON.
type Bytes []byte

// Push is no item: it makes those before it leave now, not when a buffer is full.
type Push struct{}

// Heap answers CallHeap.
type Heap struct {
	Bytes uint64 `json:"heap_bytes"`
}

// Usage answers CallUsage. The CPU time and the writes are the process's totals.
type Usage struct {
	CPU time.Duration `json:"cpu_ns"`
	// WrittenBytes is what went to storage. Only Linux counts it, and not on tmpfs.
	WrittenBytes int64 `json:"written_bytes"`
	// MemoryBytes is what Go's runtime holds of the system's memory, garbage included.
	MemoryBytes int64 `json:"memory_bytes"`
}

// CallRequest is a request to one node that needs no connection and no leader.
type CallRequest struct {
	Name string
	Args string // JSON
}

// End is the last frame of a call's answer.
type End struct {
	Failure string    // blank for success
	Reason  mq.Reason // if the failure has one
	Mistake bool
}

// Mistake is a failure, with no reason code, that is the fault of the call's
// arguments and not of the node.
type Mistake string

func (m Mistake) Error() string { return string(m) }

// Mistakef returns a Mistake.
func Mistakef(format string, args ...any) error { return Mistake(fmt.Sprintf(format, args...)) }

func (*CallRequest) frameType() Type { return TypeCall }
func (*End) frameType() Type         { return TypeEnd }

func (r *CallRequest) fields(c *pack.Codec) {
	pack.String(c, 1, &r.Name)
	pack.String(c, 2, &r.Args)
}

func (e *End) fields(c *pack.Codec) {
	pack.String(c, 1, &e.Failure)
	pack.Int(c, 2, &e.Reason)
	pack.Bool(c, 3, &e.Mistake)
}

// EndOf returns the End that carries err, which may be nil.
func EndOf(err error) *End {
	if err == nil {
		return &End{}
	}
	if refusal, ok := errors.AsType[*mq.Error](err); ok {
		return &End{Failure: refusal.Detail, Reason: refusal.Reason}
	}
	_, mistake := errors.AsType[Mistake](err)
	return &End{Failure: err.Error(), Mistake: mistake}
}

func (e *End) err() error {
	switch {
	case e.Reason != 0:
		return &mq.Error{Reason: e.Reason, Detail: e.Failure}
	case e.Mistake:
		return Mistake(e.Failure)
	case e.Failure != "":
		return errors.New(e.Failure)
	}
	return nil
}

// Call sends one request to one node, and passes each item of the answer to
// each. A node that does not answer is an mq.HostNotAvailable. Ending ctx, or
// an error from each, stops the node's work.
func (d Dialer) Call(ctx context.Context, address, name string, args any, each func(item json.RawMessage) error) error {
	return d.call(ctx, address, name, args, TypeItem, func(payload []byte) error { return each(bytes.Clone(payload)) })
}

// CallBytes is Call for an answer of Bytes, which it writes to w.
func (d Dialer) CallBytes(ctx context.Context, address, name string, args any, w io.Writer) error {
	return d.call(ctx, address, name, args, TypeBody, func(payload []byte) error {
		_, err := w.Write(payload)
		return err
	})
}

func (d Dialer) call(ctx context.Context, address, name string, args any, item Type, each func(payload []byte) error) error {
	encoded, err := json.Marshal(args)
	if err != nil {
		return fmt.Errorf("the arguments of %s: %w", name, err)
	}
	if d.Login.Password != "" {
		if err := d.GuardPassword(address); err != nil {
			return err
		}
	}
	s, err := d.Dial(ctx, address)
	if err != nil {
		return &mq.Error{Reason: DialReason(err), Detail: err.Error(), Cause: err}
	}
	defer s.Conn.Close()
	defer context.AfterFunc(ctx, func() { s.Conn.Close() })()
	broken := func(err error) error {
		if ctx.Err() != nil {
			err = ctx.Err()
		}
		return fmt.Errorf("%s did not finish its answer: %w", address, err)
	}

	if err := errors.Join(s.Out.Send(&d.Login), s.Out.Send(&CallRequest{Name: name, Args: string(encoded)})); err != nil {
		return broken(err)
	}
	for {
		t, payload, err := s.In.Next(MaxReplyBytes)
		if err != nil {
			return broken(err)
		}
		if t == TypeFault {
			return broken(DecodeFault(payload))
		}
		if t != item {
			var end End
			if err := Decode(t, payload, &end); err != nil {
				return broken(err)
			}
			return end.err()
		}
		if err := each(payload); err != nil {
			return err
		}
	}
}
