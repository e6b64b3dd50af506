package mqsc

import (
	"slices"

	"raftmq/commands"
	"raftmq/internal/attr"
)

// viewsOf returns the types that share t's keyword, the default first. There
// are none unless t is one of several.
func viewsOf(t attr.Type) []attr.Type {
	var views []attr.Type
	for _, other := range attr.Types {
		if other.View != "" && other.Keyword == t.String() {
			views = append(views, other.Type)
		}
	}
	return views
}

func isChannel(t attr.Type) bool { return t.String() == attr.AnyChannel.String() }

// choosesView reports whether a parameter of the verb picks among t's views.
func (v verb) choosesView(t attr.Type) bool {
	return viewsOf(t) != nil && (v.kind.Read() || v.kind == commands.KindDefine || v.kind == commands.KindAlter)
}

// viewKeyword is the parameter that picks among t's views.
func viewKeyword(t attr.Type) string {
	switch t.String() {
	case attr.AnyChannel.String():
		return "CHLTYPE"
	case attr.AnyAuthInfo.String():
		return "AUTHTYPE"
	}
	return "TYPE"
}

// picksView reports whether the attribute is the one that picks among t's views.
func picksView(t attr.Type, def *attr.Def) bool {
	return t.View() != "" && def.Keyword == viewKeyword(t)
}

// pickRule sets chosen to the one of types that the value names. The extra
// words leave it as it is.
func pickRule(keyword string, types []attr.Type, word func(attr.Type) string, chosen *attr.Type, extra ...string) rule {
	var words []string
	for _, candidate := range types {
		words = append(words, word(candidate))
	}
	return rule{Def: choice(keyword, slices.Concat(words, extra)...), set: func(v attr.Value) {
		if i := slices.Index(words, v.Text); i >= 0 {
			*chosen = types[i]
		}
	}}
}

// memberRule is CHLTYPE or AUTHTYPE in DEFINE and ALTER.
func memberRule(t attr.Type, chosen *attr.Type) rule {
	return pickRule(viewKeyword(t), viewsOf(t)[0].Covers(), attr.Type.View, chosen)
}

// typeRule is DISPLAY's TYPE, CHLTYPE or AUTHTYPE, which with a value chooses one of t's
// views, or else narrows t to one member.
func typeRule(t attr.Type, chosen *attr.Type) rule {
	var r rule
	switch views := viewsOf(t); {
	case t == attr.Topic:
		r = ignored(choice("TYPE", "LOCAL", "ALL")) // DISPLAY TOPIC shows only local definitions
	case views == nil:
		r = pickRule("TYPE", t.Covers(), attr.Type.String, chosen, "ALL")
	default:
		r = pickRule(viewKeyword(t), views, attr.Type.View, chosen)
	}
	if isChannel(t) {
		r.Synonyms = []string{"TYPE"}
	}
	r.bare = true
	return r
}

// chooseView looks ahead for the viewKeyword, because it decides which
// attributes the parameters before it may name.
func (p *parser) chooseView() *commands.Refusal {
	if !p.verb.choosesView(p.typ) {
		return nil
	}
	r := typeRule(p.typ, &p.typ)
	if !p.verb.kind.Read() {
		r = required(memberRule(p.typ, &p.typ))
	}
	for ahead := p.lexer; ; {
		given, refusal := ahead.parameter()
		switch {
		case refusal != nil:
			return refusal
		case given.keyword.kind == endToken && r.required:
			return p.missing(r, given.span)
		case given.keyword.kind == endToken:
			return nil
		case slices.Contains(r.words(), given.keyword.text):
			return p.apply(r, given)
		}
	}
}
