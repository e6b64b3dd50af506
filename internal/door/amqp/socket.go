package amqp

import (
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"raftmq/internal/chans"
	"raftmq/internal/door/amqp/codec"
)

// input is the reading side of a socket.
type input struct {
	socket      net.Conn
	patience    time.Duration // for each read; zero keeps the socket's deadline
	interrupted atomic.Bool
}

func (in *input) Read(p []byte) (int, error) {
	if in.patience > 0 {
		if err := in.extend(in.patience); err != nil {
			return 0, err
		}
	}
	return in.socket.Read(p)
}

func (in *input) extend(d time.Duration) error {
	err := in.socket.SetReadDeadline(time.Now().Add(d))
	if in.interrupted.Load() { // whose deadline this may have replaced
		return os.ErrDeadlineExceeded
	}
	return err
}

// interrupt fails the read under way, and all later ones.
func (in *input) interrupt() {
	in.interrupted.Store(true)
	_ = in.socket.SetReadDeadline(time.Now()) // a closed socket fails them too
}

// buffers spare an idle connection the memory of its busiest moment.
var buffers = sync.Pool{New: func() any { return new([]byte) }}

// output is the writing side. Frames gather while the last ones are being written.
type output struct {
	socket   net.Conn
	patience time.Duration // for each write
	kick     chan struct{} // there is something to write
	stop     chan struct{} // closed when nothing more will be added
	stopped  chan struct{}

	mu      sync.Mutex
	waiting *[]byte       // nil for nothing
	taken   chan struct{} // if anybody has asked, closed when the writer takes what is waiting
}

func newOutput(socket net.Conn, patience time.Duration) *output {
	return &output{socket: socket, patience: patience, kick: make(chan struct{}, 1), stop: make(chan struct{}), stopped: make(chan struct{})}
}

// add lets encode append frames. They go at the next flush, if not before.
func (o *output) add(encode func([]byte) []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.waiting == nil {
		o.waiting = buffers.Get().(*[]byte)
	}
	*o.waiting = encode(*o.waiting)
}

func (o *output) flush() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.waiting != nil {
		chans.Nudge(o.kick)
	}
}

// full returns nil if less than limit is waiting, and otherwise a channel to wait on.
func (o *output) full(limit int) <-chan struct{} {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.waiting == nil || len(*o.waiting) < limit {
		return nil
	}
	if o.taken == nil {
		o.taken = make(chan struct{})
	}
	return o.taken
}

// run writes until finish. It fills each silence as long as heartbeat, unless that is zero.
func (o *output) run(heartbeat time.Duration) error {
	defer close(o.stopped)
	var silence <-chan time.Time
	timer := time.NewTimer(heartbeat)
	defer timer.Stop()
	if heartbeat > 0 {
		silence = timer.C
	}
	for {
		select {
		case <-o.kick:
		case <-silence:
			o.add(codec.AppendHeartbeat)
		case <-o.stop:
			return o.write()
		}
		if heartbeat > 0 && o.full(1) != nil {
			timer.Reset(heartbeat)
		}
		if err := o.write(); err != nil {
			return err
		}
	}
}

func (o *output) write() error {
	o.mu.Lock()
	data := o.waiting
	if o.waiting = nil; o.taken != nil {
		close(o.taken)
		o.taken = nil
	}
	o.mu.Unlock()
	if data == nil {
		return nil
	}
	err := o.socket.SetWriteDeadline(time.Now().Add(o.patience))
	if err == nil {
		_, err = o.socket.Write(*data)
	}
	*data = (*data)[:0]
	buffers.Put(data)
	return err
}

// finish gives the last frames a moment to be written.
func (o *output) finish() {
	close(o.stop)
	select {
	case <-o.stopped:
	case <-time.After(partingTime):
		o.socket.Close()
		<-o.stopped
	}
}
