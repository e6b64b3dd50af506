package mqsc

import (
	"slices"
	"strings"

	"raftmq/commands"
	"raftmq/internal/attr"
	"raftmq/internal/pattern"
	"raftmq/mq"
)

// ownAuthorities are those that IBM lacks. AUTHADD(ALL) leaves them out, but whoever
// writes AUTHRMV(ALL) does not mean them to stay.
const ownAuthorities = attr.MayAudit | attr.MayBackUp | attr.MayChangeMembers

// checkedClasses are those whose records have an effect.
var checkedClasses = []attr.Class{attr.QMgrClass, attr.QueueClass, attr.TopicClass, attr.ChannelClass, attr.AuthInfoClass, attr.RemoteQMgrClass}

// records is the parameters that say which authority records are meant. They come
// in any order, and the class decides what the others may be.
type records struct {
	class              attr.Class
	profile            token // an endToken if there is none
	principals, groups []string
}

func (r *records) rules(profileKeyword string) []rule {
	profile := rule{Def: &attr.Def{Keyword: profileKeyword, Kind: attr.Name}}
	profile.read = func(p *parser, given parameter) *commands.Refusal {
		if len(given.values) != 1 {
			return syntaxError(given.span, "%s needs one name in brackets, as in %s('APP.ORDERS')", p.written(given.span), profileKeyword)
		}
		var refusal *commands.Refusal
		r.profile, refusal = p.expand(given.values[0])
		return refusal
	}
	return []rule{
		profile, entitiesRule("PRINCIPAL", "user", &r.principals), entitiesRule("GROUP", "group", &r.groups),
		ignored(&attr.Def{Keyword: "SERVCOMP", Kind: attr.Text, Max: attr.MaxNameLength}),
	}
}

func (r *records) classRule() rule {
	def := choice("OBJTYPE")
	for _, class := range attr.Classes {
		def.Words = append(def.Words, string(class))
	}
	return rule{Def: def, set: func(v attr.Value) { r.class = attr.Class(v.Text) }}
}

func entitiesRule(keyword, what string, names *[]string) rule {
	return rule{Def: &attr.Def{Keyword: keyword, Kind: attr.List}, read: func(p *parser, given parameter) *commands.Refusal {
		if len(given.values) == 0 || len(given.values) > commands.MaxGroups {
			return syntaxError(given.span, "%s needs 1 to %d names in brackets, as in %[1]s('app')", keyword, commands.MaxGroups)
		}
		for _, name := range given.values {
			if refusal := commands.CheckUserName(what, name.text); refusal != nil {
				return refuse(mq.AttributeValueError, name.span, "%s", refusal.Text)
			}
			*names = append(*names, name.text)
		}
		p.noteFolding(given)
		return nil
	}}
}

// name returns the profile that the command means, or blank if it gives none.
func (r *records) name(p *parser) (string, *commands.Refusal) {
	text := strings.TrimRight(r.profile.text, " ")
	switch {
	case fold(text) == fold(attr.ClassProfile):
		return attr.ClassProfile, nil
	case r.class == attr.QMgrClass && (text != "" || !p.verb.kind.Read() || p.typ == attr.EntityAuthority):
		return attr.SelfProfile, nil
	case r.profile.kind == endToken:
		return "", nil
	}
	if err := pattern.Profile(text).Check(); err != nil {
		return "", refuse(mq.AttributeValueError, r.profile.span, "%s is not valid: %v", p.written(r.profile.span), err)
	}
	return text, nil
}

// beginRecords is what SET and DELETE AUTHREC share.
func beginRecords(c *commands.SetAuthority) draft {
	r := &records{}
	return draft{command: c, rules: append(r.rules("PROFILE"), required(r.classRule())), finish: func(p *parser) (refusal *commands.Refusal) {
		c.Class, c.Principals, c.Groups = r.class, r.principals, r.groups
		switch c.Name, refusal = r.name(p); {
		case refusal != nil:
			return refusal
		case c.Name == "":
			return syntaxError(p.end(), "%s needs PROFILE, with an object's name or a generic one such as 'APP.**'", p.title())
		case len(c.Principals)+len(c.Groups) == 0:
			return syntaxError(p.end(), "%s needs PRINCIPAL or GROUP, with a name in brackets", p.title())
		}
		return nil
	}}
}

func beginDeleteAuthority() draft {
	c := &commands.SetAuthority{Delete: true}
	d := beginRecords(c)
	d.rules = append(d.rules, ignoreStateRule(&c.IgnoreState))
	return d
}

func beginSetAuthority() draft {
	c := &commands.SetAuthority{}
	d := beginRecords(c)
	var added, removed parameter
	finishRecords := d.finish
	d.rules = append(d.rules, authoritiesRule("AUTHADD", &added), authoritiesRule("AUTHRMV", &removed))
	d.finish = func(p *parser) *commands.Refusal {
		if refusal := finishRecords(p); refusal != nil {
			return refusal
		}
		return p.changeAuthority(c, added, removed)
	}
	return d
}

func authoritiesRule(keyword string, kept *parameter) rule {
	return rule{Def: &attr.Def{Keyword: keyword, Kind: attr.List}, read: func(_ *parser, given parameter) *commands.Refusal {
		if *kept = given; len(given.values) == 0 {
			return syntaxError(given.span, "%s needs authorities in brackets, as in %[1]s(PUT,GET)", keyword)
		}
		return nil
	}}
}

// changeAuthority follows IBM: ALL is applied first, whichever list has it, and
// the lists may have nothing else in common.
func (p *parser) changeAuthority(c *commands.SetAuthority, added, removed parameter) *commands.Refusal {
	if added.values == nil && removed.values == nil {
		return syntaxError(p.end(), "%s needs AUTHADD or AUTHRMV; AUTHADD(NONE) makes a record that grants nothing", p.title())
	}
	add, addAll, refusal := p.authorities(c.Class, added)
	if refusal != nil {
		return refusal
	}
	remove, removeAll, refusal := p.authorities(c.Class, removed)
	if refusal != nil {
		return refusal
	}
	if both := add&remove | addAll&removeAll; both != 0 {
		return refuse(mq.AttributeValueError, p.end(), "AUTHADD and AUTHRMV both have %v: only ALL may overlap the other list", both)
	}
	if removeAll != 0 {
		removeAll |= c.Class.Authorities() & ownAuthorities
	}
	c.Add, c.Remove = add|addAll&^remove, remove|removeAll
	return nil
}

// authorities returns what a list names, with what ALL stands for apart.
func (p *parser) authorities(class attr.Class, list parameter) (named, all attr.Authority, refusal *commands.Refusal) {
	for _, value := range list.values {
		keyword := fold(value.text)
		authority, ok := class.Authority(keyword)
		switch {
		case keyword == "ALL":
			all = authority
		case ok:
			named |= authority
		case slices.Contains(checkedClasses, class) || !slices.Contains((^attr.Authority(0)).Names(), keyword):
			return 0, 0, refuse(mq.AttributeValueError, value.span, "%s is not an authority on OBJTYPE(%s): use %s",
				p.written(value.span), class, oneOf(append(class.Authorities().Names(), "ALL", "ALLADM", "ALLMQI", "NONE")))
		default:
			// Scripts in use have such slips, and these records decide nothing.
			p.note(keyword + " is left out: it is not an authority on OBJTYPE(" + string(class) + ").")
		}
	}
	return named, all, nil
}

// displayRecords completes DISPLAY AUTHREC and DISPLAY ENTAUTH.
func displayRecords(d draft, c *commands.Display, t attr.Type) draft {
	r := &records{}
	class := r.classRule()
	class.bare = true
	class.set = func(v attr.Value) {
		if r.class = attr.Class(v.Text); r.class == "" {
			c.Attrs = append(c.Attrs, attr.ObjectType)
		}
	}
	d.rules = slices.DeleteFunc(d.rules, func(old rule) bool { return old.Keyword == class.Keyword || old.Keyword == objects[t].identity[0] })
	d.rules = slices.Concat(d.rules, r.rules(objects[t].identity[0]), []rule{class})
	if t == attr.AuthRecord {
		d.rules = append(d.rules, ignored(choice("MATCH", "PROFILE")))
	}
	d.finish = func(p *parser) (refusal *commands.Refusal) {
		entities := slices.Concat(r.principals, r.groups)
		switch c.Name, refusal = r.name(p); {
		case refusal != nil:
			return refusal
		case len(entities) > 1:
			return syntaxError(p.end(), "%s takes one PRINCIPAL or one GROUP", p.title())
		case t == attr.EntityAuthority && (r.class == "" || c.Name == "" || len(entities) == 0):
			return syntaxError(p.end(), "%s needs PRINCIPAL or GROUP, OBJTYPE and, except for the queue manager, OBJNAME", p.title())
		}
		equal := func(id attr.ID, text string) {
			c.Where = append(c.Where, commands.Filter{Attr: id, Op: commands.Equal, Value: attr.Word(text)})
		}
		if r.class != "" {
			equal(attr.ObjectType, string(r.class))
		}
		if len(entities) == 1 {
			entityType := "GROUP"
			if r.principals != nil {
				entityType = "PRINCIPAL"
			}
			equal(attr.Entity, entities[0])
			equal(attr.EntityType, entityType)
		}
		return nil
	}
	return d
}
