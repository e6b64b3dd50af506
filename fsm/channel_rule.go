package fsm

import (
	"cmp"
	"slices"
	"strings"

	"raftmq/commands"
	"raftmq/internal/attr"
	"raftmq/internal/pattern"
	"raftmq/mq"
)

// A channel rule is an object named by its profile. Rules with the same profile
// are told apart by their type, and by whom they fit.
var ruleIdentity = []attr.ID{attr.RuleType, attr.PeerName, attr.IssuerName, attr.ClientUser, attr.PartnerName, attr.Address}

func ruleKey(rule *object) string {
	key := rule.name
	for _, id := range ruleIdentity {
		key += "\x00" + rule.get(id).Text
	}
	return key
}

// ruleLists names the list that each type of blocking rule holds.
var ruleLists = map[string]attr.ID{"BLOCKUSER": attr.UserList, "BLOCKADDR": attr.AddressList}

func items(list attr.Value) []string {
	return strings.FieldsFunc(list.Text, func(r rune) bool { return r == ',' })
}

// setChannelRule is SET CHLAUTH. Connections that have been admitted stay.
func (m *machine) setChannelRule(qm *qmgr, cmd *commands.SetChannelRule) (change, *refusal) {
	removing := cmd.Action >= commands.RemoveRule
	if refused := checkSettings(attr.ChannelRule, cmd.Name, cmd.Settings); refused != nil {
		return nil, refused
	}
	if attr.CheckRule(cmd.Name, cmd.Settings, removing) != nil {
		return nil, &refusal{Reason: mq.AttributeValueError, Cause: commands.CauseRule, Object: cmd.Name}
	}
	rule := m.newObject(attr.ChannelRule, cmd.Name, attr.Settings{}.With(attr.ChannelRule, cmd.Settings))
	key, kind := ruleKey(&rule), rule.get(attr.RuleType).Text
	old, exists := qm.rules.Get(key)
	list, isList := ruleLists[kind]
	switch {
	case cmd.Action == commands.RemoveAllRules:
		return func() {
			for _, other := range qm.rules.Values() {
				if other.name == rule.name && other.is(attr.RuleType, kind) {
					qm.rules.Delete(ruleKey(other))
				}
			}
		}, nil
	case removing && !exists:
		return nil, &refusal{Reason: mq.UnknownObjectName, Cause: commands.CauseRule, Object: rule.name, Other: kind}
	case !exists && qm.rules.Len() >= maxChannelRules:
		return nil, tooManyObjects(maxChannelRules)
	case exists && cmd.Action == commands.AddRule && !isList:
		return nil, &refusal{Reason: mq.AlreadyDefined, Cause: commands.CauseRule, Object: rule.name, Other: kind}
	case exists && cmd.Action != commands.ReplaceRule && isList:
		given := items(rule.get(list))
		merged := slices.DeleteFunc(items(old.get(list)), func(item string) bool { return slices.Contains(given, item) })
		if !removing {
			merged = append(merged, given...)
		}
		rule.settings = old.settings.With(rule.typ, append(slices.Clone(cmd.Settings), word(list, strings.Join(merged, ","))))
		removing = false
	}
	if removing || isList && rule.get(list).Text == "" {
		return func() { qm.rules.Delete(key) }, nil
	}
	return func() { qm.rules.Set(key, &rule) }, checkSettings(rule.typ, rule.name, rule.settings)
}

// rulesFor returns the rules of those types whose profile covers the channel, the
// one that takes precedence first.
func (qm *qmgr) rulesFor(ch *channel, kinds ...string) (rules []*object) {
	if qm.get(attr.ChannelAuth) == attr.Disabled {
		return nil
	}
	qm.rules.Scan(func(_ string, rule *object) bool {
		if slices.Contains(kinds, rule.get(attr.RuleType).Text) && pattern.Name(rule.name).Match(ch.name) {
			rules = append(rules, rule)
		}
		return true
	})
	slices.SortStableFunc(rules, func(a, b *object) int {
		return cmp.Or(
			pattern.Name(a.name).Compare(pattern.Name(b.name)),
			cmp.Compare(slices.Index(kinds, a.get(attr.RuleType).Text), slices.Index(kinds, b.get(attr.RuleType).Text)),
			compareBy[pattern.DN](a, b, attr.PeerName), compareBy[pattern.DN](a, b, attr.IssuerName),
			compareBy[pattern.Name](a, b, attr.ClientUser), compareBy[pattern.Name](a, b, attr.PartnerName),
			compareBy[pattern.Address](a, b, attr.Address),
		)
	})
	return rules
}

type rulePattern[P any] interface {
	~string
	Match(string) bool
	Compare(P) int
}

// compareBy puts the more specific pattern first, and none last.
func compareBy[P rulePattern[P]](a, b *object, id attr.ID) int {
	x, y := P(a.get(id).Text), P(b.get(id).Text)
	if x == "" || y == "" {
		return cmp.Compare(len(y), len(x))
	}
	return x.Compare(y)
}

func fitsBy[P rulePattern[P]](rule *object, id attr.ID, text string) bool {
	p := P(rule.get(id).Text)
	return p == "" || p.Match(text)
}

// blocked returns the refusal of a rule that keeps the applicant out, unless it only warns.
func (a *applicant) blocked(ch *channel, rule *object) *refusal {
	if rule.get(attr.Warn) == attr.Yes {
		a.warned = rule
		return nil
	}
	return &refusal{Reason: mq.NotAuthorized, Cause: commands.CauseRule, Object: ch.name, Other: ruleName(rule), User: cmp.Or(a.partner, a.name)}
}

func ruleName(rule *object) string {
	return "CHLAUTH('" + rule.name + "') TYPE(" + rule.get(attr.RuleType).Text + ")"
}

func (a *applicant) checkAddress(ch *channel) *refusal {
	for _, rule := range a.qmgr.rulesFor(ch, "BLOCKADDR") {
		if slices.ContainsFunc(items(rule.get(attr.AddressList)), func(p string) bool { return pattern.Address(p).Match(a.Address) }) {
			return a.blocked(ch, rule)
		}
	}
	return nil
}

// mapping returns the rule that says who the applicant is to be, if there is one.
func (a *applicant) mapping(ch *channel) (*object, *refusal) {
	kinds := []string{"SSLPEERMAP", "QMGRMAP", "ADDRESSMAP"}
	if ch.typ == attr.ServerConn {
		kinds[1] = "USERMAP"
	}
	if a.Subject == "" {
		kinds = kinds[1:]
	}
	for _, rule := range a.qmgr.rulesFor(ch, kinds...) {
		fits := fitsBy[pattern.Address](rule, attr.Address, a.Address) &&
			fitsBy[pattern.DN](rule, attr.PeerName, a.Subject) && fitsBy[pattern.DN](rule, attr.IssuerName, a.Issuer) &&
			fitsBy[pattern.Name](rule, attr.ClientUser, a.name) && fitsBy[pattern.Name](rule, attr.PartnerName, a.partner)
		if fits && !rule.is(attr.UserSource, "NOACCESS") {
			return rule, nil
		}
		if fits {
			if refused := a.blocked(ch, rule); refused != nil {
				return nil, refused
			}
		}
	}
	return nil, nil
}

func mappedUser(rule *object) string {
	if rule == nil || !rule.is(attr.UserSource, "MAP") {
		return ""
	}
	return rule.get(attr.MCAUser).Text
}

// checkUser applies the most specific BLOCKUSER rule alone, to the user that the
// client ends up as.
func (a *applicant) checkUser(ch *channel, user string, privileged bool) *refusal {
	rules := a.qmgr.rulesFor(ch, "BLOCKUSER")
	if len(rules) > 0 && slices.ContainsFunc(items(rules[0].get(attr.UserList)), func(listed string) bool {
		return listed == user || listed == attr.AnyAdministrator && privileged
	}) {
		a.name = user
		return a.blocked(ch, rules[0])
	}
	return nil
}

func listChannelRules(l *listing, qm *qmgr) {
	var names []string
	var views []view
	for _, rule := range qm.rules.Values() {
		if l.selects(rule.name) {
			identity := identify("CHLAUTH", rule.name, "TYPE", rule.get(attr.RuleType).Text)
			names, views = append(names, rule.name), append(views, view{rule.typ, identity, rule.value})
		}
	}
	l.generic = false // so that each rule is shown whole
	listSorted(l, names, views)
}
