package native

import (
	"cmp"
	"strings"

	"raftmq/commands"
	"raftmq/internal/mqsc"
	"raftmq/mq"
)

// translate makes a client's command fit for the log. One that is refused
// becomes a stub, so that it uses up its number and is on record.
func translate(e *commands.Envelope, read bool, qmgr, pressure string) {
	if read {
		e.Confirm = 0
	}
	refusal := commands.Check(e.Command)
	if pressure != "" && refusal == nil && e.Command.Kind().HasBody() {
		refusal = commands.Refusef(mq.QueueSpaceNotAvailable, "%s; gets and admin go on, and puts will again once there is room", pressure)
	}
	if text, ok := e.Command.(*commands.MQSC); ok && refusal == nil {
		var parsed commands.Command
		if parsed, refusal = parse(text, read, qmgr); refusal == nil {
			e.Command = parsed
		}
	}
	if stage, ok := e.Command.(*commands.Stage); ok && refusal == nil {
		translateStage(stage, qmgr)
	}
	if refusal == nil {
		return
	}
	stub := &commands.Refused{Command: e.Command.Kind(), Refusal: *refusal, Read: read}
	switch cmd := e.Command.(type) {
	case *commands.Put:
		stub.Handle, stub.Object = cmd.Handle, clip(cmp.Or(cmd.Queue, cmd.Topic.String, cmd.Topic.Object))
	case *commands.Transfer:
		stub.Handle = cmd.Handle
	case *commands.MQSC:
		stub.Text = mqsc.Redact(clip(cmd.Text))
	}
	e.Command, e.Body = stub, nil
}

// clip bounds a text that may be the very reason for its command's refusal.
func clip(text string) string {
	if len(text) > commands.MaxMQSCBytes {
		return strings.ToValidUTF8(text[:commands.MaxMQSCBytes], "")
	}
	return text
}

func parse(text *commands.MQSC, read bool, qmgr string) (commands.Command, *commands.Refusal) {
	cmd, refusal := mqsc.ParseFor(qmgr, text.Text)
	if refusal != nil {
		return nil, refusal
	}
	// The client chose the command's number by its first word alone.
	if commands.IsRead(cmd) != read {
		return nil, commands.Refusef(mq.SyntaxError, "begin the command with its verb, followed by a space")
	}
	if display, ok := cmd.(*commands.Display); ok {
		display.After = text.After
	}
	return cmd, nil
}

// addWording gives a reply the sentences that the state machine leaves out.
func addWording(reply *commands.Reply) {
	if reply.Refusal != nil {
		refusal := *reply.Refusal // the original is part of the state
		refusal.Text = refusal.Sentence()
		reply.Refusal = &refusal
	}
	if reply.Script != nil {
		reply.Script = withWording(*reply.Script)
	}
	// Admin commands are the ones that a door makes; a stub names the client's own.
	if kind := reply.Command; kind == commands.KindMQSC || kind != 0 && !kind.FromClient() {
		reply.Text = mqsc.Headline(reply)
	}
}
