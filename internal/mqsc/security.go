package mqsc

import (
	"fmt"
	"slices"
	"strings"

	"raftmq/commands"
	"raftmq/internal/attr"
	"raftmq/mq"
)

// ruleActions is in the order of commands.RuleAction.
var ruleActions = []string{"ADD", "REPLACE", "REMOVE", "REMOVEALL"}

// laxSettings switch passwords off at IBM.
var laxSettings = []attr.Setting{
	{ID: attr.ConnectionAuth},
	{ID: attr.ChannelAuth, Value: attr.Disabled},
	{ID: attr.CheckClient, Value: attr.Word("NONE")},
	{ID: attr.CheckClient, Value: attr.Word("OPTIONAL")},
}

const laxNote = "No MQSC setting switches off the passwords that the server requires: " +
	"once there are users, every client proves who it is, by password or certificate."

// userAttributes hold names of users.
var userAttributes = []attr.ID{attr.MCAUser, attr.ClientUser, attr.UserList}

func beginSet(t attr.Type) draft {
	if t == attr.AuthRecord {
		return beginSetAuthority()
	}
	c := &commands.SetChannelRule{}
	rules := append(settingRules(t, &c.Settings), rule{Def: choice("ACTION", ruleActions...), set: func(v attr.Value) {
		c.Action = commands.RuleAction(slices.Index(ruleActions, v.Text))
	}})
	rules[slices.IndexFunc(rules, func(r rule) bool { return r.ID == attr.RuleType })].required = true
	return draft{command: c, rules: rules, finish: func(p *parser) *commands.Refusal { return p.checkChannelRule(c) }}
}

func (p *parser) checkChannelRule(c *commands.SetChannelRule) *commands.Refusal {
	if err := attr.CheckRule(c.Name, c.Settings, c.Action >= commands.RemoveRule); err != nil {
		return refuse(mq.AttributeValueError, p.end(), "%v", err)
	}
	subject := attr.RuleSubject(c.Settings)
	given := func(id attr.ID) bool { return c.Settings.Get(attr.ChannelRule, id).Text != "" }
	switch {
	case c.Action == commands.RemoveRule && !given(subject.ID):
		return refuse(mq.AttributeValueError, p.end(), "ACTION(REMOVE) needs %s; ACTION(REMOVEALL) removes all of the profile's rules of this TYPE", subject.Keyword)
	case c.Action == commands.RemoveAllRules && (given(subject.ID) || given(attr.Address) || given(attr.IssuerName)):
		return refuse(mq.AttributeValueError, p.end(), "ACTION(REMOVEALL) takes only TYPE, and removes all of the profile's rules of it: use ACTION(REMOVE) for one")
	}
	return nil
}

// securityClasses are what REFRESH SECURITY may name on z/OS.
var securityClasses = []string{"MQADMIN", "MQNLIST", "MQPROC", "MQQUEUE", "MXADMIN", "MXNLIST", "MXPROC", "MXQUEUE", "MXTOPIC"}

func beginRefresh(t attr.Type) draft {
	d := draft{command: &commands.Refresh{}}
	switch t {
	case attr.QMgr:
		d.rules = []rule{
			required(ignored(choice("TYPE", "CONFIGEV", "EARLY", "EXPIRY", "PROXYSUB"))),
			ignoredText("NAME"), ignoredText("OBJECT"), ignored(&attr.Def{Keyword: "INCLINT", Max: 999_999}),
		}
	case attr.QMgrCluster:
		d.rules = []rule{ignored(choice("REPOS", attr.Yes.Text, attr.No.Text))}
	default:
		d.rules = []rule{ignored(choice("TYPE", "AUTHSERV", "CLASSES", "CONNAUTH", "SSL"))}
	}
	return d
}

// noteSetting warns of a setting that does not do what it seems to.
func (p *parser) noteSetting(setting attr.Setting, given parameter) {
	if slices.Contains(laxSettings, setting) {
		p.note(laxNote)
	}
	if slices.Contains(userAttributes, setting.ID) {
		p.noteFolding(given)
	}
}

// noteFolding warns that a user's or group's name was put in upper case, since a
// rule for the wrong name fails silently.
func (p *parser) noteFolding(given parameter) {
	for _, name := range given.values {
		if written := p.source[name.start:name.end]; name.kind == wordToken && written != name.text && name.text != attr.AnyAdministrator {
			p.note(fmt.Sprintf("%s has no quotes, so it means %s. To keep its case, write '%[1]s'.", Excerpt(written), Excerpt(name.text)))
			return
		}
	}
}

// userName reads the name in DISPLAY USER, which keeps its case even without quotes.
func (p *parser) userName(given token) (string, *commands.Refusal) {
	name := given.text
	if given.kind == wordToken {
		name = p.source[given.start:given.end]
	}
	if name != "*" && !commands.ValidUserName(strings.TrimSuffix(name, "*")) {
		return "", refuse(mq.AttributeValueError, given.span, "%s is not a user's name, nor the start of one and then *", p.written(given.span))
	}
	return name, nil
}
