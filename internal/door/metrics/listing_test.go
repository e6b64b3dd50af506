package metrics

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzMatches(f *testing.F) {
	for _, search := range []string{"", "der", "ord*", "*ers", "o*d*s", "orders*s", "*", "**", "x*", "rd*"} {
		f.Add(search, "ORDERS")
	}
	f.Fuzz(func(t *testing.T, search, name string) {
		if !utf8.ValidString(search) || len(search) > maxSearchBytes {
			t.Skip()
		}
		parts := strings.Split(search, "*")
		for i := range parts {
			parts[i] = regexp.QuoteMeta(parts[i])
		}
		pattern := strings.Join(parts, "(?s:.*)")
		if len(parts) > 1 {
			pattern = "^" + pattern + "$"
		}
		if want := regexp.MustCompile(pattern).MatchString(strings.ToLower(name)); matches(search, name) != want {
			t.Errorf("%q against %q should be %v", search, name, want)
		}
	})
}
