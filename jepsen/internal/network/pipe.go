package network

import (
	"net"
	"time"
)

const pipeBufferBytes = 32 << 10

// pipe is one socket on its way through the proxy. The network's lock guards it.
type pipe struct {
	link    Link
	ends    []net.Conn
	dropped bool
}

// carry joins a socket to the target, tells whether that worked, and returns
// once the socket is closed.
func (n *Network) carry(link Link, near net.Conn, target string, tell func(connected bool)) {
	p := &pipe{link: link, ends: []net.Conn{near}}
	n.change(func() { n.pipes[p] = struct{}{} })
	defer n.change(func() { n.drop(p) })

	// Connecting takes a packet each way.
	condition, alive := n.await(p, func(c Condition) bool { return c.Refuse || !c.HoldOut && !c.HoldBack })
	if !alive || condition.Refuse {
		tell(false)
		return
	}
	far, err := net.Dial("tcp", target)
	if tell(err == nil); err != nil {
		return
	}
	defer far.Close()
	n.change(func() { p.ends = append(p.ends, far) })
	go func() {
		n.pump(p, far, near, func(c Condition) bool { return !c.HoldOut })
		n.change(func() { n.drop(p) })
	}()
	n.pump(p, near, far, func(c Condition) bool { return !c.HoldBack })
}

// pump copies one way until its source ends. What cannot be written is thrown
// away, so that the other way can still pass on the last words of a closed socket.
func (n *Network) pump(p *pipe, to, from net.Conn, passes func(Condition) bool) {
	buffer := make([]byte, pipeBufferBytes)
	for {
		count, err := from.Read(buffer)
		for rest := buffer[:count]; len(rest) > 0 || err != nil; {
			condition, alive := n.await(p, passes)
			if !alive || len(rest) == 0 {
				return
			}
			time.Sleep(condition.Delay)
			step := len(rest)
			if condition.Trickle > 0 {
				step = min(step, condition.Trickle)
			}
			_, _ = to.Write(rest[:step])
			rest = rest[step:]
		}
	}
}

// await waits until the pipe's condition passes, or it has been dropped.
func (n *Network) await(p *pipe, passes func(Condition) bool) (condition Condition, alive bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for !p.dropped {
		if condition = n.condition(p.link); passes(condition) {
			return condition, true
		}
		n.changed.Wait()
	}
	return condition, false
}

func (n *Network) drop(p *pipe) {
	p.dropped = true
	delete(n.pipes, p)
	for _, end := range p.ends {
		end.Close()
	}
}
