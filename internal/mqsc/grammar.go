package mqsc

import (
	"slices"

	"raftmq/commands"
	"raftmq/internal/attr"
)

// verb is the first word of a command.
type verb struct {
	keyword  string
	synonyms []string
	kind     commands.Kind
	begin    func(attr.Type) draft
}

var verbs = []verb{
	{"ALTER", []string{"ALT"}, commands.KindAlter, beginAlter},
	{"CLEAR", nil, commands.KindClear, beginClear},
	{"DEFINE", []string{"DEF"}, commands.KindDefine, beginDefine},
	{"DELETE", nil, commands.KindDelete, beginDelete},
	{"DISPLAY", []string{"DIS"}, commands.KindDisplay, beginDisplay},
	{"PING", nil, commands.KindPing, beginPing},
	{"REFRESH", nil, commands.KindRefresh, beginRefresh},
	{"RESET", nil, commands.KindReset, beginReset},
	{"RESOLVE", nil, commands.KindResolve, beginResolve},
	{"RESUME", nil, commands.KindResume, beginResume},
	{"SET", nil, commands.KindSetAuthority, beginSet},
	{"START", []string{"STA"}, commands.KindStart, beginStart},
	{"STOP", nil, commands.KindStop, beginStop},
	{"SUSPEND", nil, commands.KindSuspend, beginSuspend},
}

func verbKeywords() (keywords []string) {
	for _, v := range verbs {
		keywords = append(keywords, v.keyword)
	}
	return keywords
}

func verbNamed(word string) (verb, bool) {
	i := slices.IndexFunc(verbs, func(v verb) bool { return v.keyword == word || slices.Contains(v.synonyms, word) })
	if i < 0 {
		return verb{}, false
	}
	return verbs[i], true
}

// typeNamed returns the first of the types that have the keyword.
func typeNamed(word string) (attr.Type, bool) {
	i := slices.IndexFunc(attr.Types, func(t attr.TypeDef) bool { return t.Keyword == word || slices.Contains(t.Synonyms, word) })
	if i < 0 {
		return 0, false
	}
	return attr.Types[i].Type, true
}

func (v verb) appliesTo(t attr.Type) bool {
	if t == attr.ChannelRule && v.kind == commands.KindSetAuthority {
		return true // SET makes commands of two kinds
	}
	return objects[t].done[v.kind] != ""
}

// draft is an empty command, and the rules that fill it in.
type draft struct {
	command commands.AdminCommand
	rules   []rule
	// finish, if set, deals with what depends on several parameters.
	finish func(*parser) *commands.Refusal
}

// draft adds to the verb's own rules those that say where the object is.
func (v verb) draft(t attr.Type) draft {
	d := v.begin(t)
	admin := d.command.Administered()
	d.rules = append(d.rules, scopeRule(admin))
	switch {
	case dispositions(t) != nil && !v.kind.Read():
		d.rules = append(d.rules, dispositionRule(v, t, admin))
	case dispositions(t) == nil && t != attr.Sub && objects[t].done[commands.KindDefine] != "":
		d = withPlainDisposition(d, v)
	}
	if v.choosesView(t) && !v.kind.Read() {
		d.rules = append(d.rules, memberRule(t, &admin.Type))
	}
	return d
}

// rule is a parameter that a command accepts. Options such as REPLACE are
// described as attributes are, so one piece of code reads them all.
type rule struct {
	*attr.Def
	// bare lets the keyword stand with no value; set is then given a zero one.
	bare     bool
	required bool
	set      func(attr.Value)
	// read takes the place of set when the brackets hold more than a value.
	read func(*parser, parameter) *commands.Refusal
}

// words returns the keywords that select the rule.
func (r rule) words() []string {
	if r.Kind == attr.Flag && len(r.Words) > 0 {
		return r.Words
	}
	return append([]string{r.Keyword}, r.Synonyms...)
}

func ruleNamed(rules []rule, word string) (rule, bool) {
	i := slices.IndexFunc(rules, func(r rule) bool { return slices.Contains(r.words(), word) })
	if i < 0 {
		return rule{}, false
	}
	return rules[i], true
}

func beginDefine(t attr.Type) draft {
	c := &commands.Define{}
	like := *objects[t].name
	like.Keyword = "LIKE"
	rules := settingRules(t, &c.Settings)
	if t == attr.Sub {
		rules = append(rules, flagRule(&c.Force, "FORCE"))
	}
	return draft{command: c, rules: append(rules,
		flagRule(&c.Replace, "REPLACE", "NOREPLACE"),
		rule{Def: &like, set: func(v attr.Value) { c.Like = v.Text }},
	)}
}

func beginAlter(t attr.Type) draft {
	c := &commands.Alter{}
	return draft{command: c, rules: append(settingRules(t, &c.Settings), flagRule(&c.Force, "FORCE"))}
}

func beginDelete(t attr.Type) draft {
	if t == attr.AuthRecord {
		return beginDeleteAuthority()
	}
	c := &commands.Delete{}
	rules := []rule{ignoreStateRule(&c.IgnoreState)}
	if t != attr.Sub {
		rules = append(rules, rule{
			Def: choice("AUTHREC", attr.Yes.Text, attr.No.Text),
			set: func(v attr.Value) { c.KeepRecords = v == attr.No },
		})
	}
	if isChannel(t) {
		rules = append(rules, mqttRule(&c.Admin), rule{Def: choice("CHLTABLE", "QMGRTBL", "CLNTTBL"), set: func(v attr.Value) {
			if v.Text == "CLNTTBL" && c.Type != attr.MQTTChannel {
				c.Type = attr.ClientConn
			}
		}})
	}
	if holdsMessages := t.Attr(attr.CurDepth) != nil; holdsMessages {
		rules = append(rules, flagRule(&c.Purge, "PURGE", "NOPURGE"))
	}
	return draft{command: c, rules: rules}
}

func ignoreStateRule(ignore *bool) rule {
	return rule{Def: choice("IGNSTATE", attr.Yes.Text, attr.No.Text), set: func(v attr.Value) { *ignore = v == attr.Yes }}
}

func beginClear(t attr.Type) draft {
	d := draft{command: &commands.Clear{}}
	if t == attr.Retained {
		clearType := choice("CLTRTYPE", "RETAINED")
		clearType.Synonyms = []string{"CLRTYPE"} // IBM's pages have both
		d.rules = []rule{ignored(clearType), ignored(choice("SCOPE", "LOCAL"))}
	}
	return d
}

func choice(keyword string, words ...string) *attr.Def {
	return &attr.Def{Keyword: keyword, Kind: attr.Choice, Words: words}
}

// ignored is the rule for a parameter that can only say what is so anyway.
func ignored(def *attr.Def) rule { return rule{Def: def, set: func(attr.Value) {}} }

func ignoredText(keyword string) rule {
	return ignored(&attr.Def{Keyword: keyword, Kind: attr.Text, Max: 264})
}

func required(r rule) rule {
	r.required = true
	return r
}

// requiredName is the rule for a name that must be given, and not be blank.
func requiredName(keyword string, name *string) rule {
	def := &attr.Def{Keyword: keyword, Kind: attr.Name}
	return required(rule{Def: def, read: func(p *parser, given parameter) (refusal *commands.Refusal) {
		if len(given.values) != 1 {
			return syntaxError(given.span, "%s needs one name in brackets, as in %s(NAME)", p.written(given.span), keyword)
		}
		*name, refusal = p.genericName(objectName, given.values[0])
		return refusal
	}})
}

// flagRule sets on when the first of words is given.
func flagRule(on *bool, words ...string) rule {
	def := &attr.Def{Keyword: words[0], Kind: attr.Flag, Words: words}
	return rule{Def: def, set: func(v attr.Value) { *on = v.Text == words[0] }}
}

func settingRules(t attr.Type, settings *attr.Settings) []rule {
	var rules []rule
	for _, def := range t.Attrs() {
		if def.ID == attr.Disposition || picksView(t, def) {
			continue // these say which object is meant, and are not settings
		}
		rules = append(rules, rule{Def: def, set: func(v attr.Value) {
			*settings = append(*settings, attr.Setting{ID: def.ID, Value: v})
		}})
	}
	if t == attr.Topic {
		rules = append(rules, ignored(choice("TYPE", "LOCAL")))
	}
	return append(rules, secretRules(t)...)
}
