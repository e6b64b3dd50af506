package fsm

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/btree"

	"raftmq/commands"
	"raftmq/internal/attr"
	"raftmq/mq"
)

// view is an object as DISPLAY sees it.
type view struct {
	typ      attr.Type
	identity []mq.Attribute // always shown, and first
	value    func(attr.ID) attr.Value
}

// identify takes keywords and values in turn.
func identify(pairs ...string) (identity []mq.Attribute) {
	for pair := range slices.Chunk(pairs, 2) {
		identity = append(identity, mq.Attribute{Keyword: pair[0], Value: pair[1]})
	}
	return identity
}

// show returns the attributes that are wanted, sorted by keyword.
func (v view) show(wanted func(attr.ID) bool) mq.Object {
	shown := v.identity
	for _, def := range v.typ.Attrs() {
		named := slices.ContainsFunc(v.identity, func(a mq.Attribute) bool { return a.Keyword == def.Keyword })
		if wanted(def.ID) && !def.Unshown && !named && (v.typ != attr.ChannelRule || attr.RuleTakes(v.value(attr.RuleType).Text, def.ID)) {
			shown = append(shown, def.Show(v.value(def.ID)))
		}
	}
	return mq.Object{Attributes: shown}
}

// passes applies a WHERE. A word such as NOLIMIT is neither above nor below a
// number, and only differs from it.
func (v view) passes(f commands.Filter) bool {
	def := v.typ.Attr(f.Attr)
	if def == nil {
		return false
	}
	have, want := v.value(f.Attr), f.Value
	if have.Text == "NO" && f.Attr == attr.Uncommitted && want.Text == "" {
		have = attr.Int(0)
	}
	ordered := !def.Numeric() || have.Text == "" && want.Text == ""
	order := cmp.Or(cmp.Compare(have.Int, want.Int), cmp.Compare(have.Text, want.Text))
	switch f.Op {
	case commands.Equal, commands.NotEqual:
		return (order == 0) == (f.Op == commands.Equal)
	case commands.Like, commands.NotLike:
		return strings.HasPrefix(have.Text, strings.TrimSuffix(want.Text, "*")) == (f.Op == commands.Like)
	case commands.Less, commands.GreaterOrEqual:
		return ordered && (order < 0) == (f.Op == commands.Less)
	case commands.Greater, commands.LessOrEqual:
		return ordered && (order > 0) == (f.Op == commands.Greater)
	default:
		return false
	}
}

// row is a place in a listing: a name and, where one name has several rows, a
// part of up to partDigits characters.
type row struct{ name, part string }

const partDigits = 32

func (r row) after(other row) bool {
	return cmp.Or(cmp.Compare(r.name, other.name), cmp.Compare(r.part, other.part)) > 0
}

// listing gathers one page of a DISPLAY.
type listing struct {
	cmd     *commands.Display
	prefix  string // the whole name, unless it is generic
	generic bool
	qmgr    string // whose rows these are, when CMDSCOPE names any
	last    row
	budget  int
	bytes   int
	reply   commands.Reply

	barred  func(typ attr.Type, name string) *refusal // nil for an administrator
	visible bool                                      // the user may see at least one row
}

// The cursor of a DISPLAY is a queue manager's place in CMDSCOPE, a part and a name.
const scopeDigits = 4

func (m *machine) display(who identity, own *qmgr, cmd *commands.Display) commands.Reply {
	l := listing{cmd: cmd, budget: displayBudget, reply: commands.Reply{Command: cmd.Kind(), Type: cmd.Type, Note: cmd.Note}}
	qmgrs, missing := m.scope(own, &cmd.Admin)
	if l.reply.Refusal = missing; missing != nil {
		return l.reply
	}
	first := 0
	if len(cmd.After) >= scopeDigits+partDigits {
		place, _ := strconv.ParseUint(cmd.After[:scopeDigits], 10, 16)
		first, l.last = int(place), row{cmd.After[scopeDigits+partDigits:], strings.TrimSpace(cmd.After[scopeDigits:][:partDigits])}
	}
	for i := first; i < len(qmgrs); i, l.last = i+1, (row{}) {
		if l.prefix, l.generic = strings.CutSuffix(cmd.Name, "*"); cmd.Scope != "" {
			l.qmgr = qmgrs[i].name
		}
		if qm := qmgrs[i]; !who.admin {
			l.barred = func(typ attr.Type, name string) *refusal { return qm.needOnObject(who, attr.MayDisplay, typ, name) }
		}
		if missing = m.list(qmgrs[i], &l); l.reply.More {
			l.reply.Next = fmt.Sprintf("%0*d%*s%s", scopeDigits, i, partDigits, l.last.part, l.last.name)
			return l.reply
		}
	}
	if len(l.reply.Objects) == 0 && cmd.After == "" {
		if l.barred != nil && !l.visible {
			missing = cmp.Or(l.barred(cmd.Type, cmd.Name), missing)
		}
		l.reply.Refusal = cmp.Or(missing, &refusal{Reason: mq.UnknownObjectName, Cause: commands.CauseNoMatch, Object: cmp.Or(cmd.Name, own.name)})
	}
	return l.reply
}

// list offers the listing its rows, in order. It returns a better refusal than
// the usual one for when there is none.
func (m *machine) list(qm *qmgr, l *listing) *refusal {
	switch typ := l.cmd.Type; {
	case typ == attr.QMgr:
		l.add(row{name: qm.name}, view{qm.typ, identify("QMNAME", qm.name), qm.value})
	case typ == attr.AnyQueue || isQueue(typ):
		return m.listQueues(l, qm)
	case isChannel(typ):
		return listChannels(l, qm)
	case typ == attr.Topic:
		return listNamed(l, &qm.topics, func(t *object) bool {
			return l.add(row{name: t.name}, view{t.typ, identify("TOPIC", t.name, "TYPE", "LOCAL"), t.value})
		})
	case typ == attr.Sub:
		return listNamed(l, &qm.subs, func(sub *subscription) bool { return l.add(row{name: sub.name}, sub.view(typ)) })
	case storedClass(typ) != "":
		return listStored(l, qm)
	case typ == attr.User:
		return m.listUsers(qm, l)
	case typ == attr.ChannelRule:
		listChannelRules(l, qm)
	case typ == attr.AuthRecord:
		listGrants(l, qm)
	case typ == attr.EntityAuthority:
		m.listEntityAuthority(l, qm)
	default:
		return m.listStatus(qm, l)
	}
	return nil
}

// add offers a row, and returns false once the page is full. A view of a type
// that was not asked for only uses up budget.
func (l *listing) add(at row, v view) bool {
	switch {
	case !at.after(l.last):
		return true
	case l.budget == 0 || len(l.reply.Objects) == commands.MaxPage || l.bytes >= displayPageBytes:
		l.reply.More = true
		return false
	}
	l.budget--
	guarded := l.cmd.Type
	if v.typ == attr.ClientConn {
		guarded = v.typ // it has records of its own
	}
	if l.last = at; l.barred != nil && l.barred(guarded, at.name) != nil {
		return true
	}
	l.visible = true
	if !slices.Contains(l.cmd.Type.Covers(), v.typ) || slices.ContainsFunc(l.cmd.Where, func(f commands.Filter) bool { return !v.passes(f) }) {
		return true
	}
	// As at IBM, an object that is named outright, with no attribute, shows them all.
	all := l.cmd.All || len(l.cmd.Attrs) == 0 && !l.generic
	shown := v.show(func(id attr.ID) bool {
		return all || slices.Contains(l.cmd.Attrs, id) || id == attr.Disposition && l.cmd.Disposition != "" ||
			len(l.cmd.Attrs) == 0 && slices.Contains(shownUnasked[v.typ], id) ||
			slices.ContainsFunc(l.cmd.Where, func(f commands.Filter) bool { return f.Attr == id })
	})
	for _, a := range shown.Attributes {
		l.bytes += len(a.Keyword) + len(a.Value)
	}
	if l.qmgr != "" && v.typ != attr.QMgr {
		shown.Attributes = slices.Insert(shown.Attributes, len(v.identity), identify("QMNAME", l.qmgr)...)
	}
	l.reply.Objects = append(l.reply.Objects, shown)
	return true
}

// shownUnasked keeps a generic listing from being rows that say nothing.
var shownUnasked = map[attr.Type][]attr.ID{
	attr.QStatus:        {attr.CurDepth},
	attr.ChannelStatus:  {attr.Status, attr.ConnectionName, attr.RemoteQMgr, attr.TransmissionQueue, attr.Problem},
	attr.ClusterQMgr:    {attr.Cluster, attr.ChannelName},
	attr.ClusterQueue:   {attr.Cluster, attr.ClusterHost},
	attr.QHandleStatus:  {attr.Application, attr.ConnectionID},
	attr.ConnHandle:     {attr.ObjectName, attr.ObjectType},
	attr.TopicSubStatus: {attr.SubID, attr.SubName},
	attr.TopicPubStatus: {attr.ActiveConnection},
}

func (l *listing) selects(name string) bool {
	return name == l.prefix || l.generic && strings.HasPrefix(name, l.prefix)
}

// listNamed visits the objects that the command's name selects, from where the
// last page ended.
func listNamed[T any](l *listing, objects *btree.Map[string, T], visit func(T) bool) (missing *refusal) {
	objects.Ascend(max(l.prefix, l.last.name), func(name string, o T) bool { return l.selects(name) && visit(o) })
	if !l.generic {
		_, missing = find(objects, l.prefix)
	}
	return missing
}

func (q *queue) view() view {
	return view{q.typ, identify("QUEUE", q.name, "TYPE", q.typ.String()), q.value}
}

func (m *machine) inquire(c *connection, cmd *commands.Inquire) commands.Reply {
	h, refused := m.use(c, cmd.Handle, mq.Inquire, mq.NotOpenForInquire)
	if refused != nil {
		return commands.Reply{Refusal: refused}
	}
	return commands.Reply{Objects: []mq.Object{h.named.view().show(func(attr.ID) bool { return true })}}
}
