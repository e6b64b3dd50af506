package fsm

import (
	"cmp"
	"strings"

	"raftmq/commands"
	"raftmq/internal/attr"
	"raftmq/mq"
)

// authorize comes before every command of a connection. It goes by the names that
// the command gives, so that a refusal does not tell whether the object exists.
// A command that has no rule here is for administrators.
func (m *machine) authorize(c *connection, command commands.Command) *refusal {
	switch command.(type) {
	case *commands.Confirm, *commands.Cancel, *commands.Chunk, *commands.Refused:
		return nil // they touch only the connection
	case *commands.OpenReceiver, *commands.Transfer, *commands.Learn:
		if c.login.Partner {
			return nil // the receiver decides
		}
	case *commands.Close:
	default:
		if c.login.Partner {
			return &refusal{Reason: mq.NotAuthorized, Cause: commands.CauseWrongCommand, Object: command.Kind().String()}
		}
	}
	if c.trusted || usesHandle(command) {
		return nil
	}
	who, qm := m.who(&c.pass), c.qmgr
	if who.admin {
		return nil
	}
	switch cmd := command.(type) {
	case *commands.Open:
		m.outcome.Object = targetName(cmd.Name, cmd.Topic)
		return m.authorizeOpen(who, qm, cmd)
	case *commands.Put:
		m.outcome.Object = targetName(cmd.Queue, cmd.Topic)
		return m.needOnTarget(who, qm, attr.MayPut, address{cmd.Queue, cmd.QMgr}, cmd.Topic)
	case *commands.Close:
		return m.authorizeClose(who, c.handles[cmd.Handle], cmd.Options)
	case *commands.Subscribe:
		return m.authorizeSubscribe(who, qm, cmd)
	case *commands.Move:
		// Where each message goes is checked as it is planned.
		m.outcome.Object = cmd.From
		if refused := m.needToRead(who, qm, attr.MayGet, address{queue: cmd.From}); refused != nil || cmd.To == "" {
			return refused
		}
		return qm.need(who, attr.MayPut, attr.QueueClass, cmd.To)
	case *commands.SetUser:
		m.outcome.Object = cmd.Name
		if own, _ := m.Verifier(c.proven); own != "" && cmd.Name == c.proven && cmd.Action == commands.AlterUser && !cmd.SetGroups && !cmd.NoPassword {
			return nil
		}
	case *commands.Stage:
		return m.authorizeStage(who, qm, cmd)
	case *commands.RunScript, *commands.PlanScript:
		return nil // each command of the script is authorised in its turn
	case *commands.Display:
		return nil // it leaves out what the user may not see
	case commands.AdminCommand:
		m.outcome.Object = cmd.Administered().Name
		return m.authorizeAdmin(who, qm, cmd)
	}
	return needAdmin(who, "the command "+command.Kind().String())
}

// usesHandle reports whether a command needs only what an open has been granted.
func usesHandle(command commands.Command) bool {
	switch cmd := command.(type) {
	case *commands.Put:
		return cmd.Handle != 0
	case *commands.Get, *commands.Consume, *commands.Credit, *commands.Settle, *commands.Commit, *commands.Backout,
		*commands.Browse, *commands.Inquire:
		return true
	}
	return false
}

func authorityFor(options mq.OpenOptions) (wanted attr.Authority) {
	for _, rule := range []struct {
		options   mq.OpenOptions
		authority attr.Authority
	}{
		{anyInput, attr.MayGet}, {mq.Browse, attr.MayBrowse}, {mq.Output, attr.MayPut}, {mq.Inquire, attr.MayInquire},
		{mq.SetAllContext, attr.MaySetAll},
	} {
		if options&rule.options != 0 {
			wanted |= rule.authority
		}
	}
	return wanted
}

func (m *machine) authorizeOpen(who identity, qm *qmgr, cmd *commands.Open) *refusal {
	wanted := authorityFor(cmd.Options)
	if model, _ := qm.queues.Get(cmd.Name); model == nil || model.typ != attr.QModel || cmp.Or(cmd.QMgr, qm.name) != qm.name {
		to := address{cmd.Name, cmd.QMgr}
		if cmd.Options&(anyInput|mq.Browse) != 0 && cmd.Topic.IsZero() {
			return m.needToRead(who, qm, wanted, to)
		}
		return m.needOnTarget(who, qm, wanted, to, cmd.Topic)
	}
	refused := qm.need(who, wanted, attr.QueueClass, cmd.Name)
	if refused == nil && cmd.DynamicName != "" && !strings.HasSuffix(cmd.DynamicName, "*") {
		// Its creator may do anything to it, and others may be putting to that name.
		return qm.need(who, wanted|attr.MayGet, attr.QueueClass, cmd.DynamicName)
	}
	return refused
}

func (m *machine) needOnTarget(who identity, qm *qmgr, wanted attr.Authority, to address, t commands.Topic) *refusal {
	if t.IsZero() {
		return m.needOnQueue(who, qm, wanted, to)
	}
	topic, refused := qm.resolveTopic(t)
	return cmp.Or(refused, qm.needOnTopic(who, attr.MayPublish|wanted&attr.MaySetAll, topic))
}

// needOnQueue checks the first name on the way, as IBM does. Another queue manager's
// name is no way round a queue that is on this log.
func (m *machine) needOnQueue(who identity, qm *qmgr, wanted attr.Authority, to address) *refusal {
	if who.admin {
		return nil
	}
	if cmp.Or(to.qmgr, qm.name) == qm.name {
		return qm.need(who, wanted, attr.QueueClass, to.queue)
	}
	held := qm.held(who, attr.RemoteQMgrClass, to.qmgr) | qm.held(who, attr.QueueClass, to.qmgr)
	if refused := lacking(who, wanted&^held, attr.RemoteQMgrClass, to.qmgr); refused != nil {
		return refused
	}
	w := walk{m: m}
	if w.follow(qm, to); w.host == nil && w.remote != (address{}) && w.balanced == "" {
		return nil // it leaves this log by its queue manager's name alone
	}
	return cmp.Or(w.host, w.qmgr).need(who, wanted, attr.QueueClass, to.queue)
}

// needToRead also asks each queue manager that the way leads on to. A cluster or a
// remote definition offers a queue for puts, and lends no authority to read it.
func (m *machine) needToRead(who identity, qm *qmgr, wanted attr.Authority, from address) *refusal {
	if refused := m.needOnQueue(who, qm, wanted, from); refused != nil {
		return refused
	}
	w, _ := m.walkToInput(qm, from)
	for _, next := range w.onward {
		if refused := next.need(who, wanted&(attr.MayGet|attr.MayBrowse|attr.MayInquire)); refused != nil {
			return refused
		}
	}
	return nil
}

// need names the queue manager in its refusal, since the user did not.
func (l lookup) need(who identity, wanted attr.Authority) *refusal {
	refused := l.qmgr.need(who, wanted, attr.QueueClass, l.name)
	if refused != nil {
		refused.OnQMgr = l.qmgr.name
	}
	return refused
}

// authorizeInquiry comes after the open has chosen an instance, which may be another's.
func (m *machine) authorizeInquiry(h *handle) *refusal {
	own := h.conn.qmgr
	if h.options&mq.Inquire == 0 || h.named == nil || h.named.home(own) == own {
		return nil
	}
	return lookup{h.named.qmgr, h.named.name}.need(m.who(&h.conn.pass), attr.MayInquire)
}

// authorizeClose covers the options that delete something.
func (m *machine) authorizeClose(who identity, h *handle, options commands.CloseOptions) *refusal {
	switch {
	case h == nil:
	case options&(commands.CloseDelete|commands.ClosePurge) != 0 && h.queue != nil && !h.creator:
		m.outcome.Object = h.name()
		return h.qmgr.need(who, attr.MayDelete, attr.QueueClass, h.queue.name)
	case options&commands.CloseRemove != 0 && h.sub != nil && !h.sub.is(attr.SubUser, who.name):
		m.outcome.Object = h.sub.name
		return h.sub.qmgr.needOnTopic(who, attr.MayControl, h.sub.pattern.Root())
	}
	return nil
}

func (m *machine) authorizeSubscribe(who identity, qm *qmgr, cmd *commands.Subscribe) *refusal {
	name := subscriptionName(cmd)
	m.outcome.Object = cmp.Or(name, cmd.Topic.String, cmd.Topic.Object)
	if sub, exists := qm.subs.Get(name); exists {
		return sub.authorizeResume(who)
	}
	if name != "" && cmd.Topic.IsZero() {
		return nil // there is nothing to resume
	}
	root, refused := qm.subscriptionRoot(cmd.Topic, cmd.CharWildcards)
	if refused = cmp.Or(refused, qm.needOnTopic(who, attr.MaySubscribe, root)); refused != nil || cmd.Destination == "" {
		return refused
	}
	return cmp.Or(qm.need(who, attr.MayPut, attr.QueueClass, cmd.Destination), qm.needOnDestination(who, address{queue: cmd.Destination}))
}

// needOnDestination covers the handle that a subscriber gets on a destination that is local.
func (qm *qmgr) needOnDestination(who identity, destination address) *refusal {
	if _, elsewhere := qm.machine.resolveInput(qm, destination); elsewhere != nil {
		return nil
	}
	return qm.machine.needToRead(who, qm, attr.MayGet, destination)
}

func (sub *subscription) authorizeResume(who identity) *refusal {
	qm, own, wanted := sub.qmgr, sub.is(attr.SubUser, who.name), attr.MayResume
	if own {
		wanted = attr.MaySubscribe
	}
	refused := qm.needOnTopic(who, wanted, sub.pattern.Root())
	// Another's wildcard may have gathered what this user is barred from.
	if refused == nil && (sub.managedQueue == "" || sub.pattern.Wild() && sub.limitedTo != who.name) {
		return qm.needOnDestination(who, sub.address)
	}
	return refused
}

// mayReceive keeps a wildcard out of the subtrees that its subscriber is barred from.
func (sub *subscription) mayReceive(l lineage) bool {
	return sub.limitedTo == "" || !sub.pattern.Wild() ||
		sub.qmgr.grants.heldOnTopic(sub.qmgr.machine.identity(sub.limitedTo), l)&attr.MaySubscribe != 0
}
