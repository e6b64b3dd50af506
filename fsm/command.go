package fsm

import (
	"raftmq/commands"
	"raftmq/mq"
)

// applyNext applies a connection's next command.
func (m *machine) applyNext(c *connection, e *commands.Envelope) {
	if cmd, ok := e.Command.(*commands.Cancel); ok {
		// Before the confirmation, which would settle the cancelled get.
		m.cancel(c, cmd)
	}
	m.confirm(c, e.Confirm)

	if _, ok := e.Command.(*commands.Disconnect); ok {
		m.disconnect(c, e.Seq, nil)
		return
	}
	reply := outgoing{kind: commands.Answer, seq: e.Seq}
	refused, answered := m.authorize(c, e.Command), false
	if refused == nil {
		refused, answered = m.perform(c, e, &reply)
	} else if admin, ok := e.Command.(commands.AdminCommand); ok {
		*reply.rare() = adminDetails(admin)
	} else if e.Command.Kind().HasBody() {
		c.dropChunks()
	}
	if refused != nil {
		m.outcome.refuse(refused)
		reply.rare().refusal = refused
	}
	if m.outcome.Status == Duplicate {
		reply.rare().duplicate = true
	}
	if refused != nil || !answered {
		m.send(c, reply)
	}
	m.boundOutbox(c)
	if cmd, ok := e.Command.(*commands.SetUser); ok && refused == nil {
		m.afterUserChange(cmd.UserChange)
	}
}

func adminDetails(cmd commands.AdminCommand) details {
	kind := cmd.Kind()
	if set, ok := cmd.(*commands.SetAuthority); ok && set.Delete {
		kind = commands.KindDelete
	}
	return details{command: kind, typ: cmd.Administered().Type, note: cmd.Administered().Note}
}

// perform runs a command, and fills in its reply. answered says that the command
// answers by itself, now or later, or needs no answer; a refusal is sent anyway.
func (m *machine) perform(c *connection, e *commands.Envelope, reply *outgoing) (refused *refusal, answered bool) {
	switch cmd := e.Command.(type) {
	case *commands.Put:
		reply.msgID, refused = m.put(c, cmd, e.Extent)
	case *commands.Chunk:
		c.addChunk(e.Extent)
		return nil, true
	case *commands.Get:
		return m.get(c, e.Seq, cmd), true
	case *commands.Consume:
		return m.consume(c, e.Seq, cmd), true
	case *commands.Credit:
		m.credit(c, cmd)
		return nil, true
	case *commands.Confirm:
		return nil, true
	case *commands.Cancel:
	case *commands.Settle:
		refused = m.settle(c, cmd)
	case *commands.Commit:
		refused = m.commit(c, cmd)
	case *commands.Backout:
		m.backout(c, cmd.UOW)
	case *commands.Close:
		refused = m.close(c, cmd)
	case *commands.Transfer:
		if refused = m.transfer(c, cmd, e.Extent, reply); !cmd.Last {
			if refused != nil {
				m.outcome.refuse(refused)
			}
			return nil, true
		}
	default:
		refused = m.performRare(c, e, reply.rare())
		if reply.details.command == commands.KindChunk {
			m.outcome.refuse(refused) // its put is refused in turn, and that is the answer
			return nil, true
		}
		return refused, m.outcome.Status == Waiting
	}
	return refused, false
}

// performRare has the commands whose answers have details.
func (m *machine) performRare(c *connection, e *commands.Envelope, answer *details) (refused *refusal) {
	switch cmd := e.Command.(type) {
	case *commands.Open:
		answer.name, answer.dynamic, refused = m.open(c, e.Seq, cmd)
	case *commands.Subscribe:
		if answer.name, refused = m.subscribe(c, e.Seq, cmd); refused == nil {
			answer.pattern = c.handles[e.Seq].sub.topic
		}
	case *commands.Move:
		answer.moved, refused = m.move(c, cmd)
	case *commands.Refused:
		answer.command, refused = cmd.Command, m.refusedAtDoor(c, cmd)
	case commands.AdminCommand:
		*answer = adminDetails(cmd)
		refused = m.administer(c, cmd)
		answer.remark = c.qmgr.idleChannelRemark(cmd)
	case *commands.Stage:
		refused = m.stage(c, cmd, answer)
	case *commands.RunScript:
		refused = m.runScript(c, cmd, answer)
	case *commands.OfferScript:
		refused = m.offerScript(c, cmd, answer)
	case *commands.SetUser:
		refused = m.setUser(c, cmd)
	case *commands.CreateQueueManager:
		refused = m.createQMgr(c, cmd.Name)
	case *commands.DeleteQueueManager:
		refused = m.deleteQMgr(c, cmd)
	case *commands.OpenSender:
		answer.channel, refused = m.openSender(c, e.Seq, cmd)
	case *commands.Report:
		answer.channel, refused = m.report(c, cmd)
	case *commands.Pinged:
		refused = m.pinged(c, cmd)
	case *commands.OpenReceiver:
		refused = m.openReceiver(c, e.Seq, cmd, answer)
	case *commands.Learn:
		refused = m.learn(c, cmd)
	default:
		refused = &refusal{Reason: mq.UnexpectedError}
	}
	return refused
}

// read answers a command that changes nothing.
func (m *machine) read(c *connection, e *commands.Envelope) {
	if !m.answer {
		return
	}
	reply := commands.Reply{Refusal: m.authorize(c, e.Command)}
	if reply.Refusal == nil {
		reply = m.evaluate(c, e.Command)
	}
	if reply.Refusal != nil {
		m.outcome.refuse(reply.Refusal)
	}
	reply.Kind, reply.Seq = commands.ReadAnswer, e.Seq
	m.tell(c, reply)
}

func (m *machine) evaluate(c *connection, command commands.Command) (reply commands.Reply) {
	switch cmd := command.(type) {
	case *commands.Adverts:
		reply = m.nextAdvert(c, cmd)
	case *commands.Browse:
		reply = m.browse(c, cmd)
	case *commands.PlanScript:
		reply = m.planScript(c, cmd)
	case *commands.Inquire:
		reply = m.inquire(c, cmd)
	case *commands.Display:
		m.outcome.Object = cmd.Name
		reply = m.display(m.who(&c.pass), c.qmgr, cmd)
	case *commands.Refused:
		reply = commands.Reply{Command: cmd.Command, Refusal: &cmd.Refusal}
	default:
		reply.Refusal = &refusal{Reason: mq.UnexpectedError}
	}
	return reply
}
