package client

import (
	"context"

	"raftmq/commands"
	"raftmq/mq"
)

// Result is the outcome of an MQSC command that succeeded.
type Result struct {
	Headline string      // runmqsc's line, such as "AMQ8006I: IBM MQ queue created."
	Note     string      // advice about the command; often blank
	Objects  []mq.Object // what a DISPLAY found
}

// CommandError is an MQSC command that was refused, and changed nothing.
type CommandError struct {
	Headline string // runmqsc's line, such as "AMQ8147E: IBM MQ object X not found."
	// TokenStart and TokenEnd are the bytes of the command that are wrong. They
	// are equal when no one part is.
	TokenStart, TokenEnd int
	Err                  *mq.Error
}

func (e *CommandError) Error() string { return e.Err.Error() }

// Unwrap returns the *mq.Error.
func (e *CommandError) Unwrap() error { return e.Err }

// tooLongHeadline is for a command that no node will see.
const tooLongHeadline = "AMQ8405I: Syntax error detected at or near end of command segment below:-"

// MQSC runs one command, such as "DEFINE QLOCAL(ORDERS)", whose continuation
// lines have been joined. A refusal is a *CommandError.
func (c *Conn) MQSC(ctx context.Context, command string) (*Result, error) {
	p := c.MQSCAsync(ctx, command)
	c.mu.Lock()
	defer c.mu.Unlock()
	return p.outcome(c.result(ctx, p.call))
}

// MQSCAsync starts a command without waiting for its outcome. Commands take
// effect in the order of their calls. It blocks while too much is unanswered,
// and for the whole of a DISPLAY, which so sees every earlier command and no
// later one, whatever fails over meanwhile.
func (c *Conn) MQSCAsync(ctx context.Context, command string) *PendingMQSC {
	cmd := &commands.MQSC{Text: command}
	p := &PendingMQSC{conn: c, call: new(call)}
	c.mu.Lock()
	defer c.mu.Unlock()
	if refusal := commands.Check(cmd); refusal != nil {
		c.finish(p.call, &CommandError{Headline: tooLongHeadline, Err: refusal.Err()})
		return p
	}
	for {
		if err := c.start(ctx, p.call, cmd); err != nil {
			c.finish(p.call, err)
			return p
		}
		if !p.call.read || c.result(ctx, p.call) != nil {
			return p
		}
		page := p.call.answer
		if p.objects = append(p.objects, page.Objects...); !page.More {
			return p
		}
		p.call, cmd.After = new(call), page.Next
	}
}

// PendingMQSC is an MQSC command whose outcome may not have come yet.
type PendingMQSC struct {
	conn    *Conn
	call    *call // of the last page
	objects []mq.Object
}

// Wait returns the command's outcome. If ctx ends first, the error is
// mq.CallInterrupted; the command goes on, and Wait may be called again.
func (p *PendingMQSC) Wait(ctx context.Context) (*Result, error) {
	c := p.conn
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.await(ctx, p.call) {
		return nil, c.interrupted(ctx)
	}
	return p.outcome(p.call.err)
}

func (p *PendingMQSC) outcome(err error) (*Result, error) {
	answer := p.call.answer
	switch {
	case err == nil:
		return &Result{Headline: answer.Text, Note: answer.Note, Objects: p.objects}, nil
	case answer == nil:
		return nil, err
	}
	refusal := answer.Refusal
	return nil, &CommandError{Headline: answer.Text, TokenStart: refusal.TokenStart, TokenEnd: refusal.TokenEnd, Err: refusal.Err()}
}
