package channel

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"raftmq/cluster"
	"raftmq/commands"
	"raftmq/fsm"
	"raftmq/internal/chans"
)

// user is who a mover connects as. Its application is the channel's name.
const user = "raftmq"

// local is a mover's connection to its own queue manager, in process.
type local struct {
	session   *cluster.Session
	replies   *mailbox[timedReply]
	stopLease context.CancelFunc
	seq       uint64
	received  uint64 // confirmed by the next command
}

// timedReply says since when a delivery's lifetime has been running down.
type timedReply struct {
	commands.Reply
	sent time.Time
}

// Send is the cluster's.
func (l *local) Send(replies []commands.Reply) {
	now, timed := time.Now(), make([]timedReply, len(replies))
	for i := range replies {
		timed[i] = timedReply{replies[i], now}
	}
	l.replies.put(timed...)
}

// Close is the cluster's.
func (l *local) Close() { l.replies.close(cluster.ErrClosed) }

func attach(ctx context.Context, node Node, sender *fsm.Sender) (*local, error) {
	l := &local{replies: newMailbox[timedReply]()}
	hash := commands.HashSecret([]byte(rand.Text()))
	session, err := node.Attach(commands.ConnIDOf(hash), &commands.Connect{SecretHash: hash, QMgr: sender.QMgr, User: user, App: sender.Channel,
		Login: commands.Login{Origin: commands.Origin{Bindings: true}}}, l)
	if err != nil {
		return nil, err
	}
	welcome, err := l.replies.await(ctx)
	if err == nil {
		err = refusalIn(&welcome.Reply)
	}
	if err != nil {
		session.Detach(true)
		return nil, err
	}
	l.session = session
	ctx, l.stopLease = context.WithCancel(ctx)
	go func() {
		for chans.Sleep(ctx, commands.DefaultLease/10) {
			session.Heard()
		}
	}()
	return l, nil
}

func (l *local) disconnect() {
	l.send(&commands.Disconnect{})
	l.stopLease()
	l.session.Detach(true)
}

// send submits a command, and returns the Seq that its replies will have. A
// failure shows in their place.
func (l *local) send(cmd commands.Command) uint64 {
	envelope := commands.Envelope{Command: cmd}
	if !commands.IsRead(cmd) {
		l.seq++
		envelope.Seq, envelope.Confirm = l.seq, l.received
	}
	if err := l.session.Submit(&envelope); err != nil {
		l.replies.close(err)
	}
	return envelope.Seq
}

// next is the mailbox's, with an error in place of a Goodbye.
func (l *local) next() (*timedReply, error) { return l.note(l.replies.next()) }

func (l *local) note(reply *timedReply, err error) (*timedReply, error) {
	switch {
	case reply == nil:
		return nil, err
	case reply.Kind == commands.Goodbye:
		return nil, fmt.Errorf("%w: %w", cluster.ErrClosed, refusalIn(&reply.Reply))
	}
	l.received = max(l.received, reply.Number)
	return reply, nil
}

// call waits for a command's answer, and drops the replies that come before it.
func (l *local) call(ctx context.Context, cmd commands.Command) (*commands.Reply, error) {
	seq := l.send(cmd)
	for {
		reply, err := l.note(l.replies.await(ctx))
		if err != nil {
			return nil, err
		}
		if reply.Kind == commands.Answer && reply.Seq == seq {
			return &reply.Reply, refusalIn(&reply.Reply)
		}
	}
}
