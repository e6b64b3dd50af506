package mqsc

import (
	"slices"
	"strings"

	"raftmq/commands"
	"raftmq/internal/attr"
)

// shortFilters are the attributes that DISPLAY also takes as KEYWORD(value),
// each with the extra words that keep every object. USER means API or ADMIN,
// and there is no other kind of subscription.
var shortFilters = map[attr.ID][]string{
	attr.Durable:  {"ALL"},
	attr.SubType:  {"USER", "ALL"},
	attr.RuleType: {"ALL"},
}

// nameFilters are the attributes that DISPLAY also takes as KEYWORD(name), where
// the name may be generic.
var nameFilters = []attr.ID{attr.Cluster, attr.ChannelName, attr.TransmissionQueue}

func beginDisplay(t attr.Type) draft {
	c := &commands.Display{}
	rules := []rule{
		flagRule(&c.All, "ALL"),
		{Def: &attr.Def{Keyword: "WHERE"}, read: func(p *parser, given parameter) *commands.Refusal {
			filter, refusal := p.filter(given)
			c.Where = append(c.Where, filter)
			return refusal
		}},
	}
	for _, keyword := range objects[t].identity {
		switch {
		case keyword == viewKeyword(t):
			rules = append(rules, typeRule(t, &c.Type))
		case t.Find(keyword) == nil:
			rules = append(rules, flagRule(new(bool), keyword))
		}
	}
	for _, def := range displayable(t) {
		switch {
		case picksView(t, def): // typeRule reads it
		case def.ID == attr.Disposition:
			rules = append(rules, askDispositionRule(c, t))
		case slices.Contains(nameFilters, def.ID):
			rules = append(rules, askNameRule(c, def))
		default:
			rules = append(rules, askRule(c, def))
		}
	}
	switch t {
	case attr.AuthRecord, attr.EntityAuthority:
		return displayRecords(draft{command: c, rules: rules}, c, t)
	case attr.ChannelRule:
		rules = append(rules, ignored(choice("MATCH", "GENERIC")))
	case attr.ChannelStatus:
		// A channel has one status, which is in the log: current and saved at once.
		rules = append(rules, flagRule(new(bool), "CURRENT", "SAVED"))
	}
	return draft{command: c, rules: rules}
}

// displayable returns a row for each attribute of the types that t covers.
func displayable(t attr.Type) []*attr.Def {
	var defs []*attr.Def
	seen := map[attr.ID]bool{}
	for _, member := range t.Covers() {
		for _, def := range member.Attrs() {
			if !seen[def.ID] {
				seen[def.ID] = true
				defs = append(defs, def)
			}
		}
	}
	return defs
}

// askRule is the rule for naming an attribute in a DISPLAY.
func askRule(c *commands.Display, def *attr.Def) rule {
	asked := &attr.Def{Keyword: def.Keyword, Kind: attr.Flag, Words: rule{Def: def}.words()}
	keepAll, short := shortFilters[def.ID]
	if short {
		asked = choice(def.Keyword, slices.Concat(def.Words, keepAll)...)
	}
	return rule{Def: asked, bare: true, set: func(v attr.Value) {
		switch {
		case !short || v.Text == "":
			c.Attrs = append(c.Attrs, def.ID)
		case !slices.Contains(keepAll, v.Text):
			c.Where = append(c.Where, commands.Filter{Attr: def.ID, Op: commands.Equal, Value: v})
		}
	}}
}

// askDispositionRule is QSGDISP, which with a value chooses the queues to show.
func askDispositionRule(c *commands.Display, t attr.Type) rule {
	def := choice("QSGDISP", slices.Concat(dispositions(t), []string{"LIVE", "ALL"})...)
	return rule{Def: def, bare: true, set: func(v attr.Value) {
		switch v.Text {
		case "":
			c.Attrs = append(c.Attrs, attr.Disposition)
		case "LIVE":
		default:
			c.Disposition = v.Text
		}
	}}
}

// askNameRule is the rule for one of nameFilters.
func askNameRule(c *commands.Display, def *attr.Def) rule {
	name := rule{Def: &attr.Def{Keyword: def.Keyword, Kind: attr.Name}}
	return rule{Def: name.Def, read: func(p *parser, given parameter) *commands.Refusal {
		switch {
		case !given.bracketed:
			c.Attrs = append(c.Attrs, def.ID)
			return nil
		case len(given.values) != 1:
			return p.notOneValue(name, given)
		}
		filter := commands.Filter{Attr: def.ID, Op: commands.Equal}
		var refusal *commands.Refusal
		if strings.Trim(given.values[0].text, " ") != "" {
			filter.Value.Text, refusal = p.genericName(objectName, given.values[0])
		}
		switch {
		case filter.Value.Text == "*":
			filter.Op, filter.Value = commands.NotEqual, attr.Value{}
		case strings.HasSuffix(filter.Value.Text, "*"):
			filter.Op = commands.Like
		}
		c.Where = append(c.Where, filter)
		return refusal
	}}
}
