package fsm

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/btree"

	"raftmq/commands"
	"raftmq/internal/attr"
	"raftmq/internal/pattern"
	"raftmq/mq"
)

// entity is whom a record is for.
type entity struct {
	principal bool // not a group
	name      string
}

func (e entity) kind() string {
	if e.principal {
		return "PRINCIPAL"
	}
	return "GROUP"
}

func (e entity) compare(other entity) int {
	return cmp.Or(cmp.Compare(e.name, other.name), cmp.Compare(e.kind(), other.kind()))
}

func (who identity) entities(yield func(entity) bool) {
	if who.name != "" && !yield(entity{true, who.name}) {
		return
	}
	for _, group := range who.groups {
		if !yield(entity{name: group}) {
			return
		}
	}
}

// grant is an authority record.
type grant struct {
	profile string
	class   attr.Class
	entity
	authority attr.Authority
}

// grants is a queue manager's records.
type grants struct {
	byProfile *btree.BTreeG[grant]
	generic   *btree.BTreeG[grant] // derived: each entity's, the most specific first
}

func newGrants() grants {
	return grants{
		byProfile: newTree(func(a, b grant) bool {
			return cmp.Or(cmp.Compare(a.profile, b.profile), cmp.Compare(a.class, b.class), a.compare(b.entity)) < 0
		}),
		generic: newTree(func(a, b grant) bool {
			if order := cmp.Or(cmp.Compare(a.class, b.class), a.compare(b.entity)); order != 0 {
				return order < 0
			}
			// A blank profile is where a search starts.
			return b.profile != "" && (a.profile == "" || pattern.Profile(a.profile).Compare(pattern.Profile(b.profile)) < 0)
		}),
	}
}

func (gs grants) set(g grant) {
	if gs.byProfile.Set(g); pattern.Profile(g.profile).Generic() {
		gs.generic.Set(g)
	}
}

func (gs grants) delete(g grant) {
	if gs.byProfile.Delete(g); pattern.Profile(g.profile).Generic() {
		gs.generic.Delete(g)
	}
}

// dropProfile deletes every entity's record for one object.
func (gs grants) dropProfile(class attr.Class, name string) {
	var doomed []grant
	gs.byProfile.Ascend(grant{profile: name, class: class}, func(g grant) bool {
		if g.profile != name || g.class != class {
			return false
		}
		doomed = append(doomed, g)
		return true
	})
	for _, g := range doomed {
		gs.delete(g)
	}
}

// nearest returns what the entity's most specific record for that object gives.
func (gs grants) nearest(e entity, class attr.Class, name string) (authority attr.Authority, found bool) {
	if g, ok := gs.byProfile.Get(grant{profile: name, class: class, entity: e}); ok {
		return g.authority, true
	} else if name == attr.ClassProfile {
		return 0, false // which is no object's name, so no generic profile covers it
	}
	gs.generic.Ascend(grant{class: class, entity: e}, func(g grant) bool {
		if g.class != class || g.entity != e {
			return false
		}
		if found = pattern.Profile(g.profile).Match(name); found {
			authority = g.authority
		}
		return !found
	})
	return authority, found
}

// held adds up what a user and its groups hold. Each holds what it has on the first
// of those objects that it has a record for.
func (gs grants) held(who identity, class attr.Class, names ...string) (total attr.Authority) {
	if who.admin {
		return class.Authorities()
	}
	for e := range who.entities {
		for _, name := range names {
			if authority, found := gs.nearest(e, class, name); found {
				total |= authority
				break
			}
		}
	}
	return total
}

// heldOnTopic goes up the tree of topic objects.
func (gs grants) heldOnTopic(who identity, l lineage) attr.Authority {
	names := make([]string, len(l))
	for i, t := range l {
		names[i] = t.name
	}
	return gs.held(who, attr.TopicClass, names...)
}

// held also gives the creator of a dynamic queue every right to it.
func (qm *qmgr) held(who identity, class attr.Class, name string) attr.Authority {
	if class == attr.QueueClass {
		if q, ok := qm.queues.Get(name); ok && q.owner != "" && q.owner == who.name {
			return class.Authorities()
		}
	}
	return qm.grants.held(who, class, name)
}

func lacking(who identity, missing attr.Authority, class attr.Class, name string) *refusal {
	if missing == 0 {
		return nil
	}
	return &refusal{Reason: mq.NotAuthorized, User: who.name, Other: missing.String(), Object: string(class) + "(" + name + ")"}
}

// need refuses a user who lacks any of those authorities on the object.
func (qm *qmgr) need(who identity, wanted attr.Authority, class attr.Class, name string) *refusal {
	return lacking(who, wanted&^qm.held(who, class, name), class, name)
}

func (qm *qmgr) needOnSelf(who identity, wanted attr.Authority) *refusal {
	return lacking(who, wanted&^qm.held(who, attr.QMgrClass, attr.SelfProfile), attr.QMgrClass, qm.name)
}

func (qm *qmgr) needOnTopic(who identity, wanted attr.Authority, topic string) *refusal {
	return lacking(who, wanted&^qm.grants.heldOnTopic(who, qm.lineage(topic)), "TOPICSTR", topic)
}

// needAdmin names what is for administrators alone.
func needAdmin(who identity, what string) *refusal {
	if who.admin {
		return nil
	}
	return &refusal{Reason: mq.NotAuthorized, Cause: commands.CauseAdminOnly, User: who.name, Object: what}
}

// setAuthority is SET AUTHREC and DELETE AUTHREC. Handles that are open keep what they have.
func (m *machine) setAuthority(qm *qmgr, cmd *commands.SetAuthority) (change, *refusal) {
	special := cmd.Name == attr.ClassProfile || cmd.Class == attr.QMgrClass
	if cmd.Class.Authorities() == 0 || cmd.Add&^cmd.Class.Authorities() != 0 || !special && pattern.Profile(cmd.Name).Check() != nil ||
		cmd.Class == attr.QMgrClass && cmd.Name != attr.SelfProfile && cmd.Name != attr.ClassProfile {
		return nil, &refusal{Reason: mq.AttributeValueError, Cause: commands.CauseRecord, Object: cmd.Name}
	}
	var records []grant
	added := 0
	for i, name := range slices.Concat(cmd.Principals, cmd.Groups) {
		g := grant{profile: cmd.Name, class: cmd.Class, entity: entity{i < len(cmd.Principals), name}}
		old, exists := qm.grants.byProfile.Get(g)
		switch {
		case name == "":
			return nil, &refusal{Reason: mq.AttributeValueError, Cause: commands.CauseRecord, Object: cmd.Name}
		case !exists && cmd.Delete && !cmd.IgnoreState:
			return nil, &refusal{Reason: mq.UnknownObjectName, Cause: commands.CauseRecord, Object: cmd.Name, Other: name}
		case !exists && !cmd.Delete:
			added++
		}
		g.authority = old.authority&^cmd.Remove | cmd.Add
		records = append(records, g)
	}
	switch {
	case qm.grants.byProfile.Len()+added > maxObjects:
		return nil, tooManyObjects(maxObjects)
	case pattern.Profile(cmd.Name).Generic() && qm.grants.generic.Len()+added > maxGenericRecords:
		return nil, tooManyObjects(maxGenericRecords)
	}
	return func() {
		for _, g := range records {
			if cmd.Delete {
				qm.grants.delete(g)
			} else {
				qm.grants.set(g)
			}
		}
	}, nil
}

func (g grant) view(typ attr.Type, nameKeyword string) view {
	v := values{
		attr.Entity: attr.Word(g.name), attr.EntityType: attr.Word(g.kind()),
		attr.ObjectType: attr.Word(string(g.class)), attr.AuthorityList: attr.Word(g.authority.String()),
	}
	return view{typ, identify(nameKeyword, g.profile, "ENTITY", g.name, "ENTTYPE", g.kind(), "OBJTYPE", string(g.class)), v.get}
}

// listGrants shows the records whose profile is the name given, or covers it.
func listGrants(l *listing, qm *qmgr) {
	name, previous, part := l.cmd.Name, "", 0
	l.generic = false
	qm.grants.byProfile.Ascend(grant{profile: l.last.name}, func(g grant) bool {
		if part++; g.profile != previous {
			previous, part = g.profile, 0
		}
		v := view{}
		if name == "" || name == "*" || name == g.profile || !strings.ContainsAny(name, "*?") && pattern.Profile(g.profile).Match(name) {
			v = g.view(attr.AuthRecord, "PROFILE")
		}
		return l.add(row{g.profile, fmt.Sprintf("%08d", part)}, v)
	})
}

// listEntityAuthority shows what one user or group holds on one object, from all its records.
func (m *machine) listEntityAuthority(l *listing, qm *qmgr) {
	asked := values{}
	for _, f := range l.cmd.Where {
		asked[f.Attr] = f.Value
	}
	g := grant{profile: l.cmd.Name, class: attr.Class(asked[attr.ObjectType].Text), entity: entity{asked.is(attr.EntityType, "PRINCIPAL"), asked[attr.Entity].Text}}
	who := identity{groups: []string{g.name}, admin: g.name == commands.AdminGroup}
	if g.principal {
		who = m.identity(g.name)
	}
	g.authority = qm.held(who, g.class, g.profile) | qm.grants.held(who, g.class, attr.ClassProfile)&attr.MayCreate
	if t, _ := qm.topics.Get(g.profile); t != nil && g.class == attr.TopicClass && topicString(t) != "" {
		g.authority |= qm.grants.heldOnTopic(who, qm.lineage(topicString(t))) & (attr.MayPublish | attr.MaySubscribe | attr.MayResume)
	}
	l.generic = false
	l.add(row{name: g.profile}, g.view(attr.EntityAuthority, "OBJNAME"))
}
