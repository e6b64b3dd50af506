package amqp_test

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"net"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"raftmq/client"
	"raftmq/internal/door/amqp/codec"
	"raftmq/internal/door/amqp/mapping"
	"raftmq/internal/server"
	"raftmq/mq"
)

// patience is how long a test waits for something that must happen.
const patience = time.Minute

// The node that most tests share, and how many queues and containers they have named.
var (
	node  *server.Server
	names atomic.Int64
)

func TestMain(m *testing.M) {
	// More tests run at once than there may be cores, since they mostly wait.
	if err := flag.Set("test.parallel", "6"); err != nil {
		panic(err)
	}
	dir, err := os.MkdirTemp("", "amqp")
	if err == nil {
		node, err = server.Start(server.Config{Name: "n1", DataDir: dir, Listen: "127.0.0.1:0"})
	}
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	defer func() { _ = node.Stop() }()
	m.Run()
}

// rig is a test with a queue of its own, and a native client.
type rig struct {
	*testing.T
	ctx     context.Context
	address string
	admin   *client.Conn
	queue   string
}

func newRig(t *testing.T, attributes string) *rig {
	t.Parallel()
	return rigAt(t, node.Address(), attributes)
}

func rigAt(t *testing.T, address, attributes string, opts ...client.ConnectOption) *rig {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	t.Cleanup(cancel)
	r := &rig{T: t, ctx: ctx, address: address}
	var err error
	r.admin, err = client.Connect(ctx, address, opts...)
	r.ok(err)
	t.Cleanup(func() { r.admin.Close() })
	r.queue = r.define(attributes)
	return r
}

func (r *rig) ok(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) equal(got, want any) {
	r.Helper()
	if !reflect.DeepEqual(got, want) {
		r.Fatalf("got %+v, want %+v", got, want)
	}
}

// refused checks an error's condition, and its reason code unless that is zero.
func (r *rig) refused(err *codec.Error, condition codec.Symbol, reason mq.Reason) {
	r.Helper()
	if err == nil || err.Condition != condition || reason != 0 && (err.Info.Get("reason-code") != int32(reason) || !strings.Contains(err.Description, reason.Name())) {
		r.Fatalf("got %v, want %s and reason %d", err, condition, reason)
	}
}

func (r *rig) mqsc(format string, args ...any) *client.Result {
	r.Helper()
	result, err := r.admin.MQSC(r.ctx, fmt.Sprintf(format, args...))
	r.ok(err)
	return result
}

func (r *rig) define(attributes string) string {
	r.Helper()
	name := fmt.Sprint("Q", names.Add(1))
	r.mqsc("DEFINE QLOCAL(%s) %s", name, attributes)
	return name
}

func (r *rig) fill(bodies ...string) {
	r.Helper()
	var last *client.PendingPut
	for _, body := range bodies {
		last = r.admin.PutAsync(r.ctx, client.QueueName(r.queue), mq.Text(body))
	}
	_, err := last.Wait(r.ctx)
	r.ok(err)
}

// contents gives each available message's body, with a ! for each backout.
func (r *rig) contents(name string) (labels []string) {
	r.Helper()
	queue, err := r.admin.Open(r.ctx, name, mq.Browse)
	r.ok(err)
	for msg, err := range queue.Browse(r.ctx) {
		r.ok(err)
		labels = append(labels, string(msg.Body)+strings.Repeat("!", msg.BackoutCount))
	}
	r.ok(queue.Close(r.ctx))
	return labels
}

func (r *rig) holds(queue string, want ...string) {
	r.Helper()
	r.equal(r.contents(queue), want)
}

func (r *rig) comesToHold(queue string, want ...string) {
	r.Helper()
	for got := r.contents(queue); !slices.Equal(got, want); got = r.contents(queue) {
		if time.Sleep(5 * time.Millisecond); r.ctx.Err() != nil {
			r.Fatalf("%s holds %q, want %q", queue, got, want)
		}
	}
}

// peer is a client that says exactly what the test tells it to, on channel 0.
type peer struct {
	*rig
	socket    net.Conn
	frames    *codec.Reader
	handles   uint32
	sent      uint32 // deliveries
	transfers uint32 // frames received
	window    uint32
}

func (r *rig) over(socket net.Conn, err error) *peer {
	r.Helper()
	r.ok(err)
	r.Cleanup(func() { socket.Close() })
	r.ok(socket.SetDeadline(time.Now().Add(patience)))
	return &peer{rig: r, socket: socket, frames: codec.NewReader(socket, 1<<20), window: 1 << 20}
}

func (r *rig) dial() *peer { return r.over(net.Dial("tcp", r.address)) }

func (r *rig) connect() *peer { return r.dial().open(codec.Open{}).begin() }

func (p *peer) write(data []byte) {
	p.Helper()
	_, err := p.socket.Write(data)
	p.ok(err)
}

func (p *peer) send(body codec.Performative) { p.Helper(); p.write(codec.AppendFrame(nil, 0, body)) }

func (p *peer) exchange(header, want codec.ProtocolHeader) {
	p.Helper()
	p.write(header[:])
	got, err := p.frames.ReadHeader()
	p.ok(err)
	p.equal(got, want)
}

func (p *peer) open(open codec.Open) *peer {
	p.Helper()
	p.exchange(codec.HeaderAMQP, codec.HeaderAMQP)
	if open.ContainerID == "" {
		open.ContainerID = fmt.Sprint("c", names.Add(1))
	}
	open.MaxFrameSize, open.ChannelMax = cmp.Or(open.MaxFrameSize, 1<<20), 1000
	p.frames.MaxFrameSize = open.MaxFrameSize
	p.send(&open)
	next[*codec.Open](p)
	return p
}

func (p *peer) begin() *peer {
	p.Helper()
	p.send(&codec.Begin{IncomingWindow: p.window, OutgoingWindow: 1 << 20, HandleMax: 1 << 20})
	next[*codec.Begin](p)
	return p
}

// frame returns the next one, but for heartbeats and new credit.
func (p *peer) frame() codec.Frame {
	p.Helper()
	for {
		frame, err := p.frames.ReadFrame()
		p.ok(err)
		switch body := frame.Body.(type) {
		case nil:
			continue
		case *codec.Flow:
			if body.LinkCredit.Value > 1000 {
				continue
			}
		case *codec.Transfer:
			p.transfers++
		}
		return frame
	}
}

func next[P codec.Performative](p *peer) P {
	p.Helper()
	frame := p.frame()
	body, ok := frame.Body.(P)
	if !ok {
		p.Fatalf("got %T %+v, want %T", frame.Body, frame.Body, body)
	}
	return body
}

func (p *peer) attach(attach codec.Attach) *codec.Attach {
	p.Helper()
	attach.Name, attach.Handle = cmp.Or(attach.Name, "link"), p.handles
	p.handles++
	p.send(&attach)
	return next[*codec.Attach](p)
}

func (p *peer) producer(address string) uint32 {
	p.Helper()
	return p.attach(codec.Attach{Target: &codec.Target{Address: address}}).Handle
}

func (p *peer) consumer(address string) uint32 {
	p.Helper()
	return p.attach(codec.Attach{Role: codec.Receiver, Source: &codec.Source{Address: address}}).Handle
}

func (p *peer) detach(handle uint32, closed bool) *codec.Error {
	p.Helper()
	p.send(&codec.Detach{Handle: handle, Closed: closed})
	return next[*codec.Detach](p).Error
}

// leave is a detach that must succeed.
func (p *peer) leave(handle uint32, closed bool) {
	p.Helper()
	p.equal(p.detach(handle, closed), (*codec.Error)(nil))
}

func (p *peer) close() {
	p.Helper()
	p.send(new(codec.Close))
	p.equal(next[*codec.Close](p), new(codec.Close))
}

// credit counts from the deliveries that the test has seen on the link.
func (p *peer) credit(handle, seen, credit uint32, drain bool) {
	p.Helper()
	p.send(&codec.Flow{
		NextIncomingID: codec.Some(p.transfers), IncomingWindow: p.window,
		Handle: codec.Some(handle), DeliveryCount: codec.Some(seen), LinkCredit: codec.Some(credit), Drain: drain,
	})
}

func (p *peer) drained(deliveryCount uint32) {
	p.Helper()
	flow := next[*codec.Flow](p)
	p.equal([]any{flow.DeliveryCount.Value, flow.LinkCredit, flow.Drain}, []any{deliveryCount, codec.Some[uint32](0), true})
}

// quiet checks that the door has sent nothing more, after a round trip through the log.
func (p *peer) quiet() {
	p.Helper()
	p.leave(p.producer(p.queue), true)
}

func text(body string) []byte {
	return codec.AppendString(codec.AppendDescriptor(nil, codec.DescAMQPValue), body)
}

func (p *peer) transfer(t codec.Transfer, payload []byte) {
	p.Helper()
	t.DeliveryID, t.DeliveryTag = codec.Some(p.sent), []byte{1}
	p.sent++
	for more := true; more; more = t.More {
		var frame []byte
		frame, payload = codec.AppendTransfer(nil, 0, &t, payload, 64<<10)
		p.write(frame)
	}
}

// put returns the state that the door settles the message with.
func (p *peer) put(handle uint32, state codec.DeliveryState, payload []byte) codec.DeliveryState {
	p.Helper()
	p.transfer(codec.Transfer{Handle: handle, State: state}, payload)
	answer := next[*codec.Disposition](p)
	p.equal([]any{answer.First, answer.Settled}, []any{p.sent - 1, true})
	return answer.State
}

// receive checks the next messages' bodies, as contents gives them.
func (p *peer) receive(want ...string) {
	p.Helper()
	for _, label := range want {
		var payload []byte
		for more := true; more; {
			frame := p.frame()
			t, ok := frame.Body.(*codec.Transfer)
			if !ok {
				p.Fatalf("got %T %+v, want the message %q", frame.Body, frame.Body, label)
			}
			payload, more = append(payload, frame.Payload...), t.More
		}
		sections, err := codec.ParseMessage(payload)
		p.ok(err)
		msg, _, err := mapping.Decode(payload)
		if p.ok(err); sections.Header != nil {
			msg.BackoutCount = int(sections.Header.DeliveryCount)
		}
		p.equal(string(msg.Body)+strings.Repeat("!", msg.BackoutCount), label)
	}
}

func (p *peer) dispose(first, last uint32, state codec.DeliveryState, settled bool) {
	p.Helper()
	p.send(&codec.Disposition{Role: codec.Receiver, First: first, Last: codec.Some(last), State: state, Settled: settled})
}

var (
	accepted = new(codec.Accepted)
	released = new(codec.Released)
)

func rejection(state codec.DeliveryState) *codec.Error {
	if within, ok := state.(*codec.TransactionalState); ok {
		state = within.Outcome
	}
	if rejected, ok := state.(*codec.Rejected); ok {
		return rejected.Error
	}
	return nil
}
