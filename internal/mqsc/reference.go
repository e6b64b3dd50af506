package mqsc

import (
	"fmt"
	"slices"
	"strings"

	"raftmq/internal/attr"
)

const referenceIntroduction = `# MQSC reference

Every command, object type and attribute. [MQSC](mqsc.md) explains what they do. This page is generated from the attribute table by ` + "`go test ./internal/mqsc -run TestReferencePage -rewrite`" + `.

DEFINE, ALTER and SET take the attributes that are not read-only, and DISPLAY takes any by name, with ` + "`ALL` and `WHERE`" + `. Every command takes ` + "`CMDSCOPE`" + `. A name has up to 48 characters. An attribute with no effect is stored, shown and dumped, and nothing acts on it. An empty default is blank, and an empty "On" means every type of the section.
`

// everywhere are the parameters that the introduction covers.
var everywhere = []string{"ALL", "WHERE", "CMDSCOPE"}

// Reference returns the reference page, in Markdown.
func Reference() string {
	var contents []string
	var sections strings.Builder
	for _, family := range families() {
		name := family[0].String()
		contents = append(contents, fmt.Sprintf("[%s](#%s)", name, strings.ToLower(name)))
		fmt.Fprintf(&sections, "\n## %s\n\n%s%s", name, commandList(family), attributeTable(family))
	}
	return referenceIntroduction + "\n" + strings.Join(contents, ", ") + "\n" + sections.String()
}

// families groups the types that share a table: the queues, and each keyword's views.
func families() (all [][]attr.Type) {
	for _, def := range attr.Types {
		if first, _ := typeNamed(def.Keyword); first != def.Type || slices.Contains(attr.AnyQueue.Covers(), first) {
			continue
		}
		family := viewsOf(def.Type)
		if family == nil {
			family = append([]attr.Type{def.Type}, def.Members...)
		}
		all = append(all, family)
	}
	slices.SortFunc(all, func(a, b []attr.Type) int { return strings.Compare(a[0].String(), b[0].String()) })
	return all
}

// commandList gives each command the parameters that are not attributes.
func commandList(family []attr.Type) string {
	var text strings.Builder
	for _, v := range verbs {
		for _, t := range v.types() {
			if !slices.Contains(family, t) {
				continue
			}
			words := []string{v.keyword, t.String() + v.nameForm(t)}
			for _, r := range v.accepted(t) {
				if r.ID == 0 && !v.onlyShows(t, r) && !slices.Contains(everywhere, r.Keyword) || r.required {
					words = append(words, r.synopsis(v.choosesView(t) && !v.kind.Read() && r.Keyword == viewKeyword(t)))
				}
			}
			fmt.Fprintf(&text, "- `%s`\n", strings.Join(words, " "))
		}
	}
	return text.String()
}

func (r rule) synopsis(required bool) string {
	var text string
	switch r.Kind {
	case attr.Flag:
		text = strings.Join(r.words(), "|")
	case attr.Choice:
		text = r.Keyword + "(" + strings.Join(r.Words, "|") + ")"
	default:
		text = r.Keyword + "(" + valuesOf(r.Def) + ")"
	}
	if required || r.required {
		return text
	}
	return "[" + text + "]"
}

func attributeTable(family []attr.Type) string {
	var defs []*attr.Def
	var members []attr.Type
	for _, t := range family {
		if t.Attrs() != nil {
			members = append(members, t)
		}
		for _, def := range t.Attrs() {
			if !slices.Contains(defs, def) {
				defs = append(defs, def)
			}
		}
	}
	if defs == nil {
		return ""
	}
	slices.SortStableFunc(defs, func(a, b *attr.Def) int { return strings.Compare(a.Keyword, b.Keyword) })
	rows := [][]string{{"Attribute", "Values", "Default", "Effect", "On"}, slices.Repeat([]string{"---"}, 5)}
	for _, def := range defs {
		keywords := strings.Join(append([]string{def.Keyword}, def.Synonyms...), ", ")
		initial := defaultOf(def)
		if initial != "" {
			initial = "`" + initial + "`"
		}
		rows = append(rows, []string{keywords, valuesOf(def), initial, effectOf(def), membersWith(def, members)})
	}
	text := "\n"
	for _, row := range rows {
		if len(members) == 1 {
			row = row[:len(row)-1]
		}
		text += "| " + strings.Join(row, " | ") + " |\n"
	}
	return text
}

func effectOf(def *attr.Def) string {
	switch {
	case def.ReadOnly:
		return "read-only"
	case def.NoEffect:
		return "none"
	case def.Fixed:
		return "yes; cannot be altered"
	}
	return "yes"
}

// membersWith is blank if all of them have the attribute.
func membersWith(def *attr.Def, members []attr.Type) string {
	var names []string
	for _, t := range members {
		switch {
		case !slices.Contains(def.On, t):
		case t.View() != "":
			names = append(names, t.View())
		default:
			names = append(names, t.String())
		}
	}
	if len(names) == len(members) {
		return ""
	}
	return strings.Join(names, " ")
}
