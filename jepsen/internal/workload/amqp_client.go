package workload

import (
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"strings"

	"github.com/Azure/go-amqp"

	"raftmq/jepsen/internal/history"
	"raftmq/mq"
)

const (
	// patience is how long an AMQP client waits for an answer before it tries another node.
	patience = Lease
	// reasonKey has the reason code in the info of an AMQP error.
	reasonKey = "reason-code"
)

// amqpClient is one AMQP connection that plays a role. Its ops have its node as their Text.
type amqpClient struct {
	*Player
	session *amqp.Session
}

type amqpPart = func(context.Context, *amqpClient) error

// playAMQP is Play over AMQP. Each connection goes to the node after the last one's.
func (e *Env) playAMQP(ctx context.Context, role string, part amqpPart) {
	random := e.random(role)
	turn := random.IntN(1 << 16)
	e.replay(ctx, func() error {
		turn++
		return e.connectedAMQP(ctx, role, random, turn, part)
	})
}

func (e *Env) connectedAMQP(ctx context.Context, role string, random *rand.Rand, turn int, part amqpPart) (err error) {
	player := e.newPlayer(Near, role, random)
	name := player.template.Conn
	way, err := e.Route(ctx, Near, name)
	if err != nil {
		return err
	}
	defer way.Close()
	node := turn % len(way.Nodes)
	player.template.Text = way.Nodes[node]
	socket, err := new(net.Dialer).DialContext(way.Life, "tcp", strings.Split(way.Servers, ",")[node])
	if err != nil {
		return err
	}
	defer socket.Close()
	defer func() {
		if err != nil {
			e.abandoned.Store(name, true)
		}
	}()
	session, err := patiently(way.Life, func(ctx context.Context) (*amqp.Session, error) {
		// No password is checked while the cluster has no users.
		conn, err := amqp.NewConn(ctx, socket, &amqp.ConnOptions{ContainerID: name, SASLType: amqp.SASLTypePlain(e.Workload, "unchecked")})
		if err != nil {
			return nil, err
		}
		return conn.NewSession(ctx, nil)
	})
	if err != nil {
		return err
	}
	return part(way.Life, &amqpClient{player, session})
}

func patiently[T any](ctx context.Context, call func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return call(ctx)
}

// interrupted records a call that got no answer, and returns why. The library does
// not always say that a context has ended.
func (c *amqpClient) interrupted(ctx context.Context, op history.Op, err error) error {
	err = errors.Join(ctx.Err(), err)
	op.Outcome, op.Reason, op.Error = history.Unknown, mq.CallInterrupted, err.Error()
	c.Recorder.Op(op)
	return err
}

// reasonOf is zero for a rejection that names no reason.
func reasonOf(rejection *amqp.Error) mq.Reason {
	if rejection == nil {
		return 0
	}
	code, _ := rejection.Info[reasonKey].(int32)
	return mq.Reason(code)
}
