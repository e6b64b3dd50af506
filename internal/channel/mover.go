package channel

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"

	"raftmq/commands"
	"raftmq/fsm"
	"raftmq/internal/attr"
	"raftmq/internal/chans"
	"raftmq/mq"
)

const (
	// The pause between attempts doubles between these bounds, so that a failover
	// of the receiver costs little time, and a long outage little load.
	minRetryPause = 20 * time.Millisecond
	maxRetryPause = 2 * time.Second
	// restartPause keeps a mover that its own queue manager refuses from
	// filling the log with its successors.
	restartPause = time.Second
	// pingTimeout is how long PING CHANNEL may take.
	pingTimeout = 5 * time.Second
)

// mover runs one channel, or answers one PING of it. An error from one of its
// methods means that its own queue manager has refused it or is gone; trouble
// with the receiver is a setback.
type mover struct {
	node     Node
	disabled bool
	tls      func() *tls.Config
	log      hclog.Logger
	sender   fsm.Sender

	// The supervisor's means.
	wanted   context.Context // ends when the mover should finish
	dismiss  context.CancelFunc
	gossip   uint64
	gossiped chan struct{}

	local    *local
	handle   uint64
	state    commands.ChannelState // the sender's latest
	partner  string
	standing standing // as last reported
	term     uint64   // of the receiving cluster, when it last greeted
}

// standing is what CHSTATUS shows of a mover.
type standing struct {
	status  commands.ChannelStatus
	problem commands.Problem
}

// setback is how an attempt ended.
type setback struct {
	cause   error // nil when the mover was dismissed
	final   bool  // it needs an administrator
	settled bool  // the receiver has answered for all that it was sent
	healthy bool  // the channel did its work until then
}

func (m *mover) run(ctx context.Context, work func(context.Context) error) {
	var err error
	if m.local, err = attach(ctx, m.node, &m.sender); err == nil {
		err = work(ctx)
		m.local.disconnect()
	}
	if err != nil && chans.Sleep(m.wanted, restartPause) {
		m.log.Warn("the channel's mover starts afresh", "cause", err)
	}
}

func (m *mover) ping(ctx context.Context) error {
	limited, cancel := context.WithTimeoutCause(ctx, pingTimeout,
		&mq.Error{Reason: mq.HostNotAvailable, Detail: fmt.Sprintf("the receiver gave no answer in %v", pingTimeout)})
	defer cancel()
	receiver, failure := m.dial(limited)
	if failure == nil {
		defer receiver.disconnect(ctx)
		probe := m.openReceiver()
		probe.Probe = true
		_, failure = receiver.call(limited, probe)
	}
	if err := ctx.Err(); err != nil {
		return err // the next leader will answer
	}
	_, err := m.local.call(ctx, &commands.Pinged{Channel: m.sender.Channel, Problem: problemOf(failure)})
	return err
}

func (m *mover) openReceiver() *commands.OpenReceiver {
	s := &m.sender
	return &commands.OpenReceiver{
		Channel: s.Channel, From: s.QMgr, Partner: s.Partner, Cluster: s.Cluster, State: m.state, MaxMessageBytes: s.MaxMessageBytes,
	}
}

// move makes attempts until the mover is dismissed or has stopped the channel.
func (m *mover) move(ctx context.Context) error {
	opened, err := m.local.call(ctx, &commands.OpenSender{Channel: m.sender.Channel})
	if err != nil {
		return err
	}
	m.handle, m.state = opened.Seq, *opened.Channel
	if m.disabled {
		if err := m.report(ctx, commands.Report{}, standing{commands.ChannelRetrying, problemOf(errDisabled)}); err != nil {
			return err
		}
		<-m.wanted.Done()
		return nil
	}

	var failingSince time.Time
	for pause := minRetryPause; ; pause *= 2 {
		end, err := m.attempt(ctx)
		if err != nil {
			return err
		}
		if end.healthy || failingSince.IsZero() {
			pause, failingSince = minRetryPause, time.Now()
		}
		now := m.standingAfter(end, time.Since(failingSince))
		if end.settled || now != m.standing {
			if err := m.report(ctx, commands.Report{Rewind: end.settled}, now); err != nil {
				return err
			}
		}
		pause = max(min(pause, m.sender.RetryPause, maxRetryPause), minRetryPause)
		if now.status != commands.ChannelRetrying || !chans.Sleep(m.wanted, pause) {
			return nil
		}
	}
}

func (m *mover) standingAfter(end setback, failingFor time.Duration) standing {
	switch {
	case m.wanted.Err() != nil && m.standing.status == commands.ChannelRetrying:
		return m.standing
	case m.wanted.Err() != nil:
		// Not ChannelStopped, which could undo a START that has come since.
		return standing{status: commands.ChannelStarting}
	case end.final:
		return standing{commands.ChannelStopped, problemOf(end.cause)}
	case failingFor >= m.sender.RetryFor:
		problem := problemOf(end.cause)
		problem.Text = shorten("its retries are used up: " + problem.Text)
		return standing{commands.ChannelStopped, problem}
	default:
		return standing{commands.ChannelRetrying, problemOf(end.cause)}
	}
}

// attempt reaches the receiver, settles what was in flight, and moves messages
// for as long as it can.
func (m *mover) attempt(ctx context.Context) (setback, error) {
	receiver, err := m.dial(m.wanted)
	if err != nil {
		return setback{cause: err, final: m.barred() != nil}, nil
	}
	defer receiver.disconnect(ctx)
	opened, err := receiver.call(m.wanted, m.openReceiver())
	switch {
	case err != nil:
		return setback{cause: err, final: errors.Is(err, mq.SequenceError)}, nil
	case opened.Channel == nil || !attr.ValidName(opened.Name):
		return setback{cause: errOutOfTurn}, nil
	}
	m.partner = opened.Name
	p := newPump(m, receiver, opened)
	if err := m.report(ctx, commands.Report{Arrived: p.arrived, Rewind: true}, m.standing); err != nil {
		return setback{}, err
	}
	return p.run(ctx)
}

// report waits for the answer, and so for the sender's latest state.
func (m *mover) report(ctx context.Context, news commands.Report, now standing) error {
	answer, err := m.local.call(ctx, m.complete(news, now))
	if err == nil {
		m.state = *answer.Channel
	}
	return err
}

// complete makes a report that is about to be sent.
func (m *mover) complete(news commands.Report, now standing) *commands.Report {
	switch {
	case now == m.standing:
	case now.problem != commands.Problem{}:
		m.log.Warn("the channel is "+statusNames[now.status], "reason", now.problem.Reason.Error(), "cause", hclog.Quote(now.problem.Text))
	case now.status == commands.ChannelRunning:
		m.log.Info("the channel is running", "partner", m.partner)
	}
	m.standing = now
	news.Handle, news.Partner, news.Status, news.Problem = m.handle, m.partner, now.status, now.problem
	return &news
}

var statusNames = map[commands.ChannelStatus]string{
	commands.ChannelRunning:  "running",
	commands.ChannelPaused:   "paused",
	commands.ChannelRetrying: "retrying",
	commands.ChannelStopped:  "stopped",
}

func problemOf(err error) commands.Problem {
	if err == nil {
		return commands.Problem{}
	}
	if explained, ok := errors.AsType[*mq.Error](err); ok {
		return commands.Problem{Reason: explained.Reason, Text: shorten(explained.Detail)}
	}
	return commands.Problem{Reason: mq.ChannelNotAvailable, Text: shorten(err.Error())}
}

func reasonOf(err error) mq.Reason { return problemOf(err).Reason }

func shorten(text string) string {
	return strings.ToValidUTF8(text[:min(len(text), commands.MaxProblemBytes)], "")
}
