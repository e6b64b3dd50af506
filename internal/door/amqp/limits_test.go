package amqp_test

import (
	"errors"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"raftmq/client"
	"raftmq/commands"
	"raftmq/internal/door"
	"raftmq/internal/door/amqp"
	"raftmq/internal/door/amqp/codec"
	"raftmq/mq"
)

// ownDoor leads to the shared node.
func (r *rig) ownDoor() *amqp.Door {
	return &amqp.Door{HasUsers: func() bool { return false }, Inlet: func(commands.Origin) net.Conn {
		socket, err := net.Dial("tcp", r.address)
		if err != nil {
			socket, _ = net.Pipe()
			socket.Close()
		}
		return socket
	}}
}

// enter gives the door a socket that has no buffer. served returns when all that the
// connection started has ended.
func (r *rig) enter(d *amqp.Door, container string) (p *peer, served func()) {
	near, far := net.Pipe()
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer far.Close()
		_ = d.Serve(r.ctx, door.Client{Socket: far, Admit: func() {}})
	}()
	return r.over(near, nil).open(codec.Open{ContainerID: container}).begin(), func() {
		r.Helper()
		<-done
		r.ok(r.ctx.Err())
	}
}

func TestAClientThatStopsReadingIsClosed(t *testing.T) {
	r := newRig(t, "")
	r.fill("1")
	d := r.ownDoor()
	d.SetPatience(2 * time.Second)
	p, served := r.enter(d, "")
	p.credit(p.consumer(r.queue), 0, 1, false)
	for r.ctx.Err() == nil { // it is not silent, so only the write can time out
		if _, err := p.socket.Write(codec.AppendHeartbeat(nil)); err != nil {
			break
		}
		time.Sleep(20 * time.Millisecond)
	}
	served()
	r.holds(r.queue, "1!")
}

func TestALostSocketLeavesNothingBehind(t *testing.T) {
	r := newRig(t, "")
	r.fill("1", "2", "3")
	d, output := r.ownDoor(), r.define("MAXDEPTH(1)")
	room := d.Room()
	p, served := r.enter(d, r.queue)
	w := &worker{peer: p, from: p.consumer(r.queue), to: p.producer(output), coordinator: p.attach(codec.Attach{Coordinator: new(codec.Coordinator)}).Handle}
	temporary := p.attach(codec.Attach{Target: &codec.Target{Dynamic: true}}).Target.Address
	p.credit(w.from, 0, 2, false)
	p.receive("1", "2")
	p.credit(p.attach(codec.Attach{Role: codec.Receiver, Source: &codec.Source{Address: r.queue, DistributionMode: codec.DistributeCopy}}).Handle, 0, 1, false)
	p.receive("3")
	put, accept := w.declare()
	p.put(w.to, put, text("out"))
	p.dispose(0, 0, accept, true)
	p.sendPart(w.to, 2<<20)
	p.socket.Close()
	served()

	r.equal(d.Room(), room)
	r.holds(r.queue, "1!", "2!", "3")
	_, err := r.admin.Put(r.ctx, output, mq.Text("there is room again"))
	r.ok(err)
	_, err = r.admin.Open(r.ctx, temporary, mq.Output)
	r.equal(errors.Is(err, mq.QueueDeleted), true)
	alone, err := client.Connect(r.ctx, r.address, client.WithSoleClientID(r.queue))
	r.ok(err)
	r.ok(alone.Close())
}

// sendPart begins a message, and does not end it.
func (p *peer) sendPart(handle uint32, size int) {
	for part := range slices.Chunk(make([]byte, size), 128<<10) {
		p.write(frameOf(&codec.Transfer{Handle: handle, DeliveryID: codec.Some(p.sent), More: true}, part))
	}
	p.sent++
}

func TestConnectionsShareTheRoomForUnfinishedMessages(t *testing.T) {
	r := newRig(t, "")
	d := r.ownDoor()
	d.LeaveRoom(1 << 20)
	hog, _ := r.enter(d, "")
	held := hog.producer(r.queue)
	hog.sendPart(held, 2<<20)
	hog.quiet()

	p, _ := r.enter(d, "")
	link, long := p.producer(r.queue), text(strings.Repeat(".", 3<<19))
	r.equal(p.put(link, nil, text(strings.Repeat(".", 1<<19))), accepted)
	p.transfer(codec.Transfer{Handle: link}, long)
	r.refused(next[*codec.Detach](p).Error, codec.ResourceLimitExceeded, 0)
	hog.leave(held, true)
	r.equal(p.put(p.producer(r.queue), nil, long), accepted)
	r.equal(d.Room(), int64(1<<20))
}

func TestSessionsWaitWhileTooMuchIsPartlySent(t *testing.T) {
	const fit = 32 // messages of 4 MiB
	r := newRig(t, "")
	p := r.dial().open(codec.Open{MaxFrameSize: 4096})
	on := func(channel uint16, body codec.Performative) { p.write(codec.AppendFrame(nil, channel, body)) }
	for channel := range uint16(fit + 1) {
		on(channel, &codec.Begin{IncomingWindow: 1})
		next[*codec.Begin](p)
		on(channel, &codec.Attach{Name: "link", Role: codec.Receiver, Source: &codec.Source{Address: "topic://" + r.queue}})
		next[*codec.Attach](p)
	}
	_, err := r.admin.Publish(r.ctx, r.queue, &mq.Message{Body: make([]byte, 4<<20)})
	r.ok(err)
	for channel := range uint16(fit + 1) {
		on(channel, &codec.Flow{IncomingWindow: 1, Handle: codec.Some[uint32](0), LinkCredit: codec.Some[uint32](1)})
		if channel < fit {
			next[*codec.Transfer](p)
		}
	}
	on(100, &codec.Begin{HandleMax: 9})
	next[*codec.Begin](p)
	on(100, &codec.Attach{Name: "after the delivery", Target: &codec.Target{Address: r.queue}})
	next[*codec.Attach](p)
	on(0, new(codec.End))
	next[*codec.End](p)
	r.equal(p.frame().Channel, uint16(fit))
}

func TestABrowserBeyondTheLimitIsRefused(t *testing.T) {
	p := newRig(t, "").connect()
	browse := codec.Attach{Role: codec.Receiver, Source: &codec.Source{Address: p.queue, DistributionMode: codec.DistributeCopy}}
	for range 33 {
		p.attach(browse)
	}
	detach := next[*codec.Detach](p)
	p.refused(detach.Error, codec.ResourceLimitExceeded, 0)
	p.equal(detach.Handle, uint32(32))
	p.leave(0, true)
	p.equal(p.attach(browse).Source.Address, p.queue)
}

func TestAnOutcomesBaggageIsNotRepeatedForEachDelivery(t *testing.T) {
	r := newRig(t, "")
	r.fill("1", "2")
	p := r.connect()
	p.credit(p.consumer(r.queue), 0, 2, false)
	p.receive("1", "2")
	baggage := codec.Map{{Key: codec.Symbol("x"), Value: make([]byte, 1000)}}
	for id, test := range [][2]codec.DeliveryState{
		{&codec.Modified{DeliveryFailed: true, MessageAnnotations: baggage}, &codec.Modified{DeliveryFailed: true}},
		{&codec.Rejected{Error: &codec.Error{Condition: "x", Info: baggage}}, new(codec.Rejected)},
	} {
		p.dispose(uint32(id), uint32(id), test[0], false)
		r.equal(next[*codec.Disposition](p).State, test[1])
	}
}
