package topic

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func mustParse(t rapid.TB, s string, chars bool) Pattern {
	t.Helper()
	p, err := Parse(s, chars)
	if err != nil {
		t.Fatalf("%.80q: %v", s, err)
	}
	return p
}

func matching(tree *Tree[int], topic string) []int {
	var found []int
	tree.Match(topic, func(value int) { found = append(found, value) })
	slices.Sort(found)
	return found
}

func TestRefusals(t *testing.T) {
	for text, want := range map[string]string{
		"":                                    "is empty",
		"a/\xff":                              "UTF-8",
		strings.Repeat("a", MaxBytes+1):       "10241 bytes",
		strings.Repeat("/", MaxLevels):        "129 levels",
		strings.Repeat("?", MaxCharPattern+1): "1025 characters",
		"é%%%b":                               "position 4",
		"a%":                                  "position 2",
	} {
		if _, err := Parse(text, true); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80q gave %v, want %s", text, err, want)
		}
	}
	mustParse(t, strings.Repeat("a", MaxBytes), true)
	mustParse(t, strings.Repeat("/", MaxLevels-1), false)
}

func TestAncestors(t *testing.T) {
	for text, want := range map[string][]string{
		"a": {"a"}, "a/b/c": {"a/b/c", "a/b", "a"}, "/a//": {"/a//", "/a/", "/a", ""},
	} {
		if got := slices.Collect(Ancestors(text)); !slices.Equal(got, want) {
			t.Errorf("%q gave %q", text, got)
		}
	}
}

func TestPatterns(t *testing.T) {
	for _, c := range []struct {
		pattern      string
		chars, wild  bool
		prefix, root string
		rootLevels   int
		hits, misses string
	}{
		{"a/b", false, false, "a/b", "a/b", 2, "a/b", "a A/b a/b/ /a/b a/# a/+"},
		{"a#/b+", false, false, "a#/b+", "a#/b+", 2, "a#/b+", "a/b"},
		{"#", false, true, "", "", 0, "a / a/b #", ""},
		{"/#", false, true, "", "", 1, "/ /a/b", "a a/"},
		{"a/#", false, true, "a", "a", 1, "a a/ a/b/c", "ab /a"},
		{"a/#/#", false, true, "a", "a", 1, "a a/b", "b"},
		{"a/#/z", false, true, "a/", "a", 1, "a/z a/z/z a/b/c/z", "a a/z/b az"},
		{"a/+", false, true, "a/", "a", 1, "a/ a/b a/#", "a a/b/c"},
		{"+/+", false, true, "", "", 0, "/a / a/b", "a //"},
		{"a/b*z", true, true, "a/b", "a", 1, "a/bz a/b/c/z", "a/b a/bz/"},
		{"a?", true, true, "a", "", 0, "aé a/", "a abc"},
		{"%*%?%%/#", true, false, "*?%/#", "*?%/#", 2, "*?%/#", "*?%/a ab%/#"},
	} {
		p := mustParse(t, c.pattern, c.chars)
		if p.Wild() != c.wild || p.Prefix() != c.prefix || p.Root() != c.root || p.RootLevels() != c.rootLevels {
			t.Errorf("%q gave %+v", c.pattern, p)
		}
		for want, topics := range map[bool]string{true: c.hits, false: c.misses} {
			for _, topic := range strings.Fields(topics) {
				if p.Matches(topic) != want {
					t.Errorf("%q against %q: want %v", c.pattern, topic, want)
				}
			}
		}
	}
}

func joined(separator string, parts ...string) *rapid.Generator[string] {
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(parts), 1, 5), func(chosen []string) string {
		return strings.Join(chosen, separator)
	}).Filter(func(s string) bool { return s != "" })
}

func TestTreeAgreesWithPatterns(t *testing.T) {
	topics := joined("/", "a", "b", "é", "", "#", "*")
	texts := map[bool]*rapid.Generator[string]{
		false: joined("/", "a", "b", "", "+", "#", "#"),
		true:  joined("", "a", "é", "/", "?", "*", "%*", "#"),
	}
	rapid.Check(t, func(t *rapid.T) {
		var tree Tree[int]
		patterns, next := map[int]Pattern{}, 0
		t.Repeat(map[string]func(*rapid.T){
			"add": func(t *rapid.T) {
				chars := rapid.Bool().Draw(t, "chars")
				p := mustParse(t, texts[chars].Draw(t, "pattern"), chars)
				for range rapid.SampledFrom([]int{1, 2, maxUnindexed + 2}).Draw(t, "sharers") {
					tree.Add(p, next)
					tree.Add(p, next)
					patterns[next] = p
					next++
				}
			},
			"remove": func(t *rapid.T) {
				value := rapid.IntRange(0, next).Draw(t, "value")
				tree.Remove(patterns[value], value)
				delete(patterns, value)
			},
			"": func(t *rapid.T) {
				topic := topics.Draw(t, "topic")
				var want []int
				for value := range next {
					if p := patterns[value]; p.Matches(topic) {
						want = append(want, value)
						if !strings.HasPrefix(topic, p.Prefix()) || p.RootLevels() > 0 && !slices.Contains(slices.Collect(Ancestors(topic)), p.Root()) {
							t.Fatalf("%q is outside %+v", topic, p)
						}
					}
				}
				if got := matching(&tree, topic); !slices.Equal(got, want) {
					t.Fatalf("got %v, want %v", got, want)
				}
			},
		})
		for value, p := range patterns {
			tree.Remove(p, value)
		}
		if next > 0 && (len(tree.literals) > 0 || !tree.levels.empty() || !tree.chars.empty()) {
			t.Fatal("the emptied tree keeps nodes")
		}
	})
}

// Backtracking over these would never finish.
func TestManyRuns(t *testing.T) {
	topic := strings.Repeat("a/", MaxLevels-1) + "a"
	var tree Tree[int]
	for value, end := range []string{"a", "b"} {
		for chars, text := range map[bool]string{false: strings.Repeat("#/a/", 60) + end, true: strings.Repeat("*a", 60) + "*" + end} {
			p := mustParse(t, text, chars)
			if tree.Add(p, value); p.Matches(topic) != (end == "a") {
				t.Errorf("%q is wrong", text)
			}
		}
	}
	if got := matching(&tree, topic); !slices.Equal(got, []int{0, 0}) {
		t.Errorf("got %v", got)
	}
}

func BenchmarkMatch(b *testing.B) {
	shapes := []string{"prices/%d/bid", "prices/%d/#", "+/%d/+", "#/%d/#/bid", "prices/%d/b*"}
	for _, size := range []int{100, 100_000} {
		var tree Tree[int]
		for i := range size {
			shape := shapes[i%len(shapes)]
			tree.Add(mustParse(b, fmt.Sprintf(shape, i/len(shapes)), strings.Contains(shape, "*")), i)
		}
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			for b.Loop() {
				found := 0
				if tree.Match("prices/17/bid", func(int) { found++ }); found != len(shapes) {
					b.Fatalf("found %d", found)
				}
			}
		})
	}
}

func BenchmarkRemoveAmongSharers(b *testing.B) {
	const sharers = 100_000
	var tree Tree[int]
	p := mustParse(b, "prices/#", false)
	for i := range sharers {
		tree.Add(p, i)
	}
	for i := 0; b.Loop(); i++ {
		tree.Remove(p, i%sharers)
		tree.Add(p, i%sharers)
	}
}
