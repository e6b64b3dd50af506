package server

import (
	"context"
	"sync"
	"time"

	"raftmq/fsm"
	"raftmq/internal/door/amqp"
)

// dismissalTime is how long a node that is stopping waits for its AMQP connections to end.
const dismissalTime = 2 * time.Second

// amqpDoor closes before the node stops. Its clients cannot take their connections to
// another node, so their deliveries and client ids would otherwise wait for a lease.
type amqpDoor struct {
	amqp.Door
	ctx     context.Context
	close   context.CancelFunc
	serving sync.RWMutex // read-locked by each socket
}

func (s *Server) openAMQP(ctx context.Context) *amqpDoor {
	d := &amqpDoor{Door: amqp.Door{Inlet: s.inlet(ctx), HasUsers: func() (has bool) {
		s.node.Inspect(func(m fsm.Machine) { has = m.HasUsers() })
		return has
	}}}
	d.ctx, d.close = context.WithCancel(ctx)
	return d
}

func (s *Server) serveAMQP(a *arrival) {
	s.amqp.serving.RLock()
	err := s.amqp.Serve(s.amqp.ctx, a.client())
	s.amqp.serving.RUnlock()
	if err != nil {
		s.turnAway(a, err)
	} else {
		a.guest.Linger()
	}
}

func (d *amqpDoor) dismiss() {
	d.close()
	empty := make(chan struct{})
	go func() {
		d.serving.Lock()
		defer d.serving.Unlock()
		close(empty)
	}()
	select {
	case <-empty:
	case <-time.After(dismissalTime):
	}
}
