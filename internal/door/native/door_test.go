package native

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"raftmq/client"
	"raftmq/cluster"
	"raftmq/commands"
	"raftmq/internal/wire"
	"raftmq/mq"
)

// rig is a door in front of a real node, whose disk can be made to fail.
type rig struct {
	*testing.T
	*cluster.Node
	ctx      context.Context
	address  string
	conn     *client.Conn
	queue    *client.Queue
	rotten   atomic.Bool                      // bodies that begin with "rot" cannot be read
	latest   atomic.Pointer[session]          // the last to attach
	logged   atomic.Pointer[commands.Connect] // the last
	secrets  byte
	door     *Door
	attached atomic.Int32
}

func (r *rig) ReadBody(extent commands.Extent) ([]byte, error) {
	body, err := r.Node.ReadBody(extent)
	if r.rotten.Load() && bytes.HasPrefix(body, []byte("rot")) {
		return nil, errors.New("bad checksum")
	}
	return body, err
}

func (r *rig) Attach(id commands.ConnID, connect *commands.Connect, sink cluster.Sink) (*cluster.Session, error) {
	r.attached.Add(1)
	r.logged.Store(connect)
	r.latest.Store(sink.(*session))
	return r.Node.Attach(id, connect, sink)
}

func newRig(t *testing.T, calls map[string]Call) *rig {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	r := &rig{T: t, ctx: ctx}
	node, err := cluster.Start(cluster.Config{Name: "n1", DataDir: t.TempDir()})
	r.ok(err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	r.ok(err)
	r.Node, r.address = node, listener.Addr().String()
	r.door = &Door{Name: "n1", Node: r, Calls: calls, Log: hclog.NewNullLogger()}
	var tasks sync.WaitGroup
	tasks.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			tasks.Go(func() {
				_, _ = io.CopyN(io.Discard, conn, int64(len(wire.Magic)))
				r.door.Serve(ctx, conn, commands.Origin{Address: conn.RemoteAddr().String()}, func() {})
			})
		}
	})
	t.Cleanup(func() {
		r.ok(errors.Join(r.conn.Close(), listener.Close(), node.Stop()))
		cancel()
		tasks.Wait()
	})

	r.conn, err = client.Connect(ctx, r.address)
	r.ok(err)
	_, err = r.conn.MQSC(ctx, "DEFINE QLOCAL(Q)")
	r.ok(err)
	r.queue, err = r.conn.Open(ctx, "Q", mq.Input|mq.Output|mq.Browse)
	r.ok(err)
	return r
}

func (r *rig) ok(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) put(body string) {
	r.Helper()
	_, err := r.queue.Put(r.ctx, mq.Text(body))
	r.ok(err)
}

// raw is a client that sends whatever it is told to.
type raw struct {
	*wire.Socket
	r *rig
}

func (r *rig) dial() raw {
	s, err := (wire.Dialer{}).Dial(r.ctx, r.address)
	r.ok(err)
	r.Cleanup(func() { s.Conn.Close() })
	r.ok(s.Conn.SetDeadline(time.Now().Add(time.Minute)))
	return raw{s, r}
}

func (r *rig) connect() raw {
	c := r.dial()
	r.secrets++
	r.ok(c.Out.Send(&wire.Connect{Secret: [32]byte{r.secrets}}))
	if welcome := c.reply(); welcome.Kind != commands.Welcome || welcome.Refusal != nil {
		r.Fatalf("got %+v, want a welcome", welcome)
	}
	return c
}

func (c raw) send(data ...[]byte) {
	_, err := c.Conn.Write(bytes.Join(data, nil))
	c.r.ok(err)
}

func (c raw) reply() *wire.Incoming {
	c.r.Helper()
	t, payload, err := c.In.Next(wire.MaxReplyBytes)
	if c.r.ok(err); t != wire.TypeReply {
		c.r.Fatalf("got frame %d, %q, want a reply", t, payload)
	}
	in := new(wire.Incoming)
	c.r.ok(c.In.ReadReply(payload, in))
	return in
}

// lastWords reads until the socket closes, and returns its Fault's text.
func (c raw) lastWords() (text string) {
	for {
		t, payload, err := c.In.Next(wire.MaxReplyBytes)
		if hungUp(err) {
			return text
		}
		if c.r.ok(err); t == wire.TypeFault {
			text = wire.DecodeFault(payload).Error()
		}
	}
}

func request(seq uint64, cmd commands.Command) []byte {
	return wire.AppendRequest(nil, &commands.Envelope{Seq: seq, Command: cmd}, 0)
}

func header(t wire.Type, length uint32) []byte {
	return append(binary.BigEndian.AppendUint32(nil, length), byte(t))
}

func TestBadInputClosesOnlyItsSocket(t *testing.T) {
	r := newRig(t, nil)
	confirm := &commands.Confirm{}
	for says, data := range map[string][]byte{
		"the limit is":                      header(wire.TypeRequest, wire.MaxRequestBytes+1),
		"type 99 is out of place":           header(99, 0),
		"a request cannot be read":          append(header(wire.TypeRequest, 3), "abc"...),
		"cannot send the command tick":      request(1, &commands.Tick{}),
		"command 0 cannot follow command 0": request(0, confirm),
		"command 2 cannot follow command 0": request(2, confirm),
		"command 3 cannot follow command 1": append(request(1, confirm), request(3, confirm)...),
		"command 1 cannot follow command 1": append(request(1, confirm), request(1, confirm)...),
	} {
		c := r.connect()
		c.send(data)
		if got := c.lastWords(); !strings.Contains(got, says) {
			t.Errorf("the socket closed with %q, want %q", got, says)
		}
	}

	c := r.dial()
	c.send(request(1, confirm))
	if got := c.lastWords(); !strings.Contains(got, "out of place") {
		t.Errorf("a request with no Connect got %q", got)
	}
	c = r.dial()
	r.ok(c.Out.Send(&wire.Connect{Secret: [32]byte{1, 1}, Login: wire.Login{User: strings.Repeat("u", commands.MaxIdentityBytes+1)}}))
	if got := c.reply().Refusal; got == nil || got.Reason != mq.OptionsError {
		t.Errorf("a long user name got %+v", got)
	}

	conn, err := net.Dial("tcp", r.address)
	r.ok(err)
	defer conn.Close()
	c = raw{&wire.Socket{Conn: conn, In: wire.NewReader(conn), Out: wire.NewWriter(conn)}, r}
	c.send([]byte(wire.Magic))
	r.ok(c.Out.Send(&wire.Hello{Version: 99}))
	if got := c.lastWords(); !strings.Contains(got, "version 99") {
		t.Errorf("an unknown version got %q", got)
	}
	r.put("still served")
}

func TestRefusalsAtTheDoorUseUpTheirNumbers(t *testing.T) {
	r := newRig(t, nil)
	c := r.connect()
	for _, step := range []struct {
		seq      uint64
		cmd      commands.Command
		reason   mq.Reason
		headline string
	}{
		{1, &commands.Open{Name: "Q", Options: mq.Output | mq.StopAtRefusal}, 0, ""},
		{2, &commands.Put{Handle: 1, Message: mq.Message{Priority: mq.PriorityOf(12)}}, mq.PriorityError, ""},
		{3, &commands.Put{Handle: 1}, mq.BackedOut, ""},
		{77, &commands.MQSC{Text: "DISPLAY NONSENSE"}, mq.SyntaxError, "AMQ8405I"},
		{4, &commands.MQSC{Text: strings.Repeat("é", commands.MaxMQSCBytes)}, mq.SyntaxError, "AMQ8405I"},
		{5, &commands.MQSC{Text: "CLEAR QLOCAL(NONE)"}, mq.UnknownObjectName, "AMQ8147E"},
	} {
		c.send(request(step.seq, step.cmd))
		got := c.reply()
		var reason mq.Reason
		if got.Refusal != nil && got.Refusal.Text != "" {
			reason = got.Refusal.Reason
		}
		headline, _, _ := strings.Cut(got.Text, ":")
		if got.Seq != step.seq || reason != step.reason || headline != step.headline {
			t.Errorf("command %d got %+v, with refusal %+v", step.seq, got.Reply, got.Refusal)
		}
	}
}

func TestAClientThatDoesNotReadIsNotRead(t *testing.T) {
	r := newRig(t, nil)
	r.put(strings.Repeat("x", 1<<20))
	c, s := r.connect(), r.latest.Load()
	const reads = 200 // far more than the system will buffer
	c.send(request(1, &commands.Open{Name: "Q", Options: mq.Browse}), bytes.Repeat(request(1, &commands.Browse{Handle: 1}), reads))

	unwritten := func() int {
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.unwritten
	}
	for unwritten() < maxOpenReads {
		r.ok(r.ctx.Err())
		time.Sleep(time.Millisecond)
	}
	r.put("others are served")
	for range 1 + reads {
		if n := unwritten(); n > 1+maxOpenReads {
			t.Fatalf("the door holds %d replies", n)
		}
		c.reply()
	}
}

func TestABodyThatCannotBeReadIsNotConsumed(t *testing.T) {
	r := newRig(t, nil)
	damaged := strings.Repeat("x", commands.MaxBodyBytes) + "rot"
	for _, body := range []string{"a", damaged, "b"} {
		r.put(body)
	}
	r.rotten.Store(true)
	var log []string
	note := func(msg *mq.Message, err error) {
		switch {
		case errors.Is(err, mq.ObjectDamaged) && msg == nil:
			log = append(log, "damaged")
		case err != nil:
			t.Fatal(err)
		default:
			log = append(log, strings.Replace(string(msg.Body), damaged, "whole", 1)+strings.Repeat("*", msg.BackoutCount))
		}
	}
	for msg, err := range r.queue.Browse(r.ctx) {
		note(msg, err)
	}
	for d, err := range r.queue.Consume(r.ctx) {
		if err != nil {
			note(nil, err)
			continue
		}
		note(d.Message, nil)
		d.Ack()
	}
	note(r.queue.Get(r.ctx))
	r.ok(r.conn.Transact(r.ctx, func(tx *client.Tx) error {
		note(tx.Get(r.ctx, r.queue))
		return nil
	}))
	r.rotten.Store(false)
	note(r.queue.Get(r.ctx))
	note(r.queue.Get(r.ctx))
	if got, want := strings.Join(log, " "), "a damaged b a damaged damaged damaged whole b"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestCalls(t *testing.T) {
	stopped := make(chan struct{})
	r := newRig(t, map[string]Call{
		"echo": {For: AnyLogin, Serve: func(_ context.Context, r Request) error {
			return errors.Join(r.Emit(r.Args), r.Emit(2), &mq.Error{Reason: mq.QueueFull, Detail: "why"})
		}},
		"endless": {For: AnyLogin, Serve: func(ctx context.Context, r Request) error {
			err := r.Emit(strings.Repeat("x", 4*wire.BufferBytes))
			<-ctx.Done()
			close(stopped)
			return err
		}},
	})
	var items string
	collect := func(item json.RawMessage) error { items += string(item); return nil }
	if err := (wire.Dialer{}).Call(r.ctx, r.address, "echo", []int{1}, collect); !errors.Is(err, mq.QueueFull) || items != "[1]2" {
		t.Errorf("got %q and error %v", items, err)
	}
	if err := (wire.Dialer{}).Call(r.ctx, r.address, "none", nil, collect); err == nil || !strings.Contains(err.Error(), `"none"`) {
		t.Errorf("an unknown call got %v", err)
	}

	ctx, cancel := context.WithCancel(r.ctx)
	defer cancel()
	err := (wire.Dialer{}).Call(ctx, r.address, "endless", nil, func(json.RawMessage) error { cancel(); return nil })
	if <-stopped; !errors.Is(err, context.Canceled) || r.ctx.Err() != nil {
		t.Errorf("a cancelled call got %v, and the test's context has %v", err, r.ctx.Err())
	}
}
