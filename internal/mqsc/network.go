package mqsc

import (
	"fmt"
	"net"
	"strings"

	"raftmq/commands"
	"raftmq/internal/attr"
	"raftmq/mq"
)

// IBM's ranges for two parameters that have no effect here.
const (
	maxPingBytes      = 32768
	maxSequenceNumber = 999_999_999
)

// mqttRule keeps a command from acting on a channel of another type.
func mqttRule(admin *commands.Admin) rule {
	return rule{Def: choice("CHLTYPE", "MQTT"), set: func(attr.Value) { admin.Type = attr.MQTTChannel }}
}

// channelControlRules are for START and STOP, which succeed whatever the channel's state.
func channelControlRules(admin *commands.Admin) []rule {
	return []rule{
		ignored(choice("IGNSTATE", attr.Yes.Text, attr.No.Text)), mqttRule(admin),
		ignored(choice("CHLDISP", "PRIVATE", "SHARED", "FIXSHARED")),
	}
}

func beginStart(t attr.Type) draft {
	c := &commands.Start{}
	if t.NoEffect() && !isChannel(t) {
		return draft{command: c, rules: idleRules(t)}
	}
	return draft{command: c, rules: channelControlRules(&c.Admin)}
}

func beginStop(t attr.Type) draft {
	c := &commands.Stop{}
	switch {
	case t == attr.Conn:
		return draft{command: c}
	case !isChannel(t):
		return draft{command: c, rules: idleRules(t)}
	}
	status := rule{Def: choice("STATUS", "STOPPED", "INACTIVE"), set: func(v attr.Value) {
		if v.Text == "INACTIVE" {
			c.Note = "STATUS(INACTIVE) is the same as STATUS(STOPPED) in raftmq: the channel waits for START CHANNEL."
		}
	}}
	// A batch is stored whole or not at all, so every way of stopping is safe.
	return draft{command: c, rules: append(channelControlRules(&c.Admin), ignored(choice("MODE", "QUIESCE", "FORCE", "TERMINATE")), status)}
}

func beginPing(t attr.Type) draft {
	if t == attr.QMgr {
		return draft{command: &commands.Ping{}}
	}
	return draft{command: &commands.Ping{}, rules: []rule{ignored(&attr.Def{Keyword: "DATALEN", Min: 16, Max: maxPingBytes})}}
}

func beginReset(t attr.Type) draft {
	c := &commands.Reset{}
	if t == attr.QMgrCluster {
		return draft{command: c, rules: []rule{
			requiredName("QMNAME", &c.Member),
			required(ignored(choice("ACTION", "FORCEREMOVE"))),
			ignored(choice("QUEUES", attr.Yes.Text)),
		}}
	}
	return draft{command: c, rules: []rule{{Def: &attr.Def{Keyword: "SEQNUM", Min: 1, Max: maxSequenceNumber}, set: func(attr.Value) {
		c.Note = "SEQNUM is ignored: sequence numbers need no setting in raftmq, where the two ends agree on them after a reset."
	}}}}
}

func beginResolve(attr.Type) draft {
	c := &commands.Resolve{}
	action := rule{Def: choice("ACTION", "COMMIT", "BACKOUT"), set: func(v attr.Value) { c.Commit = v.Text == "COMMIT" }}
	return draft{command: c, rules: []rule{required(action)}}
}

func beginSuspend(attr.Type) draft {
	c := &commands.Suspend{}
	return draft{command: c, rules: []rule{requiredName("CLUSTER", &c.Cluster), ignored(choice("MODE", "QUIESCE"))}}
}

func beginResume(attr.Type) draft {
	c := &commands.Resume{}
	return draft{command: c, rules: []rule{requiredName("CLUSTER", &c.Cluster)}}
}

// scopeRule is CMDSCOPE, which every command takes.
func scopeRule(admin *commands.Admin) rule {
	name := rule{Def: &attr.Def{Keyword: "CMDSCOPE", Kind: attr.Name}}
	return rule{Def: name.Def, read: func(p *parser, given parameter) *commands.Refusal {
		if len(given.values) == 1 && given.values[0].text == "*" {
			admin.Scope = "*"
			return nil
		}
		value, refusal := p.value(name, given)
		if refusal != nil {
			return refuse(refusal.Reason, given.span, "%s is not valid: CMDSCOPE takes a queue manager's name, * for all of them, or '' for this one", p.written(given.span))
		}
		admin.Scope = value.Text
		return nil
	}}
}

// dispositions returns the values of QSGDISP that a queue of type t can have.
// There are none for other objects.
func dispositions(t attr.Type) []string {
	switch {
	case t == attr.QLocal || t == attr.AnyQueue:
		return attr.QLocal.Attr(attr.Disposition).Words
	case t.Attr(attr.Disposition) != nil:
		return []string{"QMGR", "COPY", "GROUP"}
	default:
		return nil
	}
}

// dispositionRule is QSGDISP where it says which queue of that name is meant.
func dispositionRule(v verb, t attr.Type, admin *commands.Admin) rule {
	words := dispositions(t)
	if v.kind == commands.KindClear {
		words = []string{"QMGR", "COPY", "SHARED"} // a GROUP definition has no messages
	}
	return rule{Def: choice("QSGDISP", words...), set: func(v attr.Value) { admin.Disposition = v.Text }}
}

// withPlainDisposition adds QSGDISP for objects other than queues, which have no master
// definitions here. A GROUP command goes to every queue manager instead.
func withPlainDisposition(d draft, v verb) draft {
	var disposition string
	words := []string{"QMGR", "COPY", "GROUP"}
	if v.kind.Read() {
		d.rules = append(d.rules, rule{Def: choice("QSGDISP", append(words, "LIVE", "ALL", "PRIVATE")...), bare: true, set: func(attr.Value) {}})
		return d
	}
	if v.kind != commands.KindDefine && v.kind != commands.KindAlter && v.kind != commands.KindDelete {
		return d
	}
	d.rules = append(d.rules, rule{Def: choice("QSGDISP", words...), set: func(v attr.Value) { disposition = v.Text }})
	d.finish = func(*parser) *commands.Refusal {
		if admin := d.command.Administered(); disposition == "GROUP" {
			admin.Scope = "*"
		}
		// A bare COPY takes the GROUP definition, which is the one that is there.
		if define, ok := d.command.(*commands.Define); ok && disposition == "COPY" && define.Settings == nil && define.Like == "" {
			define.Like = define.Name
		}
		return nil
	}
	return d
}

func (p *parser) checkAddresses(r rule, given parameter) *commands.Refusal {
	value := given.values[0]
	_, err := attr.ParseAddresses(value.text)
	switch {
	case len(value.text) > int(r.Max):
		return refuse(mq.AttributeValueError, value.span, "%s has %d bytes, and the limit is %d", r.Keyword, len(value.text), r.Max)
	case err == nil:
		return nil
	}
	if respelled := withBrackets(value.text); r.Allows(attr.Word(respelled)) {
		return refuse(mq.AttributeValueError, value.span, "%s is not valid: the port goes in brackets, not after a colon, so write %s('%s')",
			p.written(given.span), r.Keyword, Printable(respelled))
	}
	return refuse(mq.AttributeValueError, value.span, "%s is not valid: %s; %s takes %s", p.written(given.span), Excerpt(err.Error()), r.Keyword, r.Expects())
}

// withBrackets turns each host:port in a list into host(port).
func withBrackets(addresses string) string {
	items := strings.Split(addresses, ",")
	for i, item := range items {
		if host, port, err := net.SplitHostPort(strings.TrimSpace(item)); err == nil {
			items[i] = fmt.Sprintf("%s(%s)", host, port)
		}
	}
	return strings.Join(items, ",")
}
