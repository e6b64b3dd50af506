package pattern

import (
	"errors"
	"strings"
)

// maxProfileBytes is IBM's limit, the same as for an object's name.
const maxProfileBytes = 48

// These are made once, so that Match never allocates.
var (
	errProfileLength    = errors.New("a profile has 1 to 48 characters")
	errProfileCharacter = errors.New("a profile has only A-Z a-z 0-9 . / _ % and the wildcards ? * **")
	errProfileQualifier = errors.New("** must be a whole qualifier, as in A.** or **.B")
	errProfileRepeat    = errors.New("a profile may have ** only once")
)

// Profile names the objects that an authority record covers. Dots part a name
// into qualifiers. Within one, ? is any character and * any run of them; the
// qualifier ** is any number of qualifiers, or none.
type Profile string

// Check says why p is not a profile.
func (p Profile) Check() error {
	if p == "" || len(p) > maxProfileBytes {
		return errProfileLength
	}
	seen := false
	for i := range len(p) {
		switch c := p[i]; {
		case c == '*' && i > 0 && p[i-1] == '*':
			if i > 1 && p[i-2] != '.' || i+1 < len(p) && p[i+1] != '.' {
				return errProfileQualifier
			}
			if seen {
				return errProfileRepeat
			}
			seen = true
		case 'A' <= c && c <= 'Z', 'a' <= c && c <= 'z', '0' <= c && c <= '9':
		case strings.IndexByte("./_%?*", c) < 0:
			return errProfileCharacter
		}
	}
	return nil
}

// Generic reports whether p has a wildcard.
func (p Profile) Generic() bool { return strings.ContainsAny(string(p), "?*") }

// Match reports whether p covers the object's name. It does not allocate.
func (p Profile) Match(name string) bool {
	if p.Check() != nil {
		return false
	}
	// There is one ** at most, so it must take just the qualifiers that are spare.
	spare := strings.Count(name, ".") - strings.Count(string(p), ".")
	if spare < -1 || spare != 0 && !strings.Contains(string(p), "**") {
		return false
	}
	for wanted := range strings.SplitSeq(string(p), ".") {
		if wanted == "**" {
			for range spare + 1 {
				_, name, _ = strings.Cut(name, ".")
			}
			continue
		}
		qualifier, rest, _ := strings.Cut(name, ".")
		if !glob(wanted, qualifier, true) {
			return false
		}
		name = rest
	}
	return true
}

// Compare goes from the left, where a character beats ?, which beats *, which
// beats **. So an object's own name beats every generic profile that covers it.
func (p Profile) Compare(other Profile) int {
	return compareRanks(string(p), string(other), func(rest string) rank {
		switch {
		case rest == "":
			return end
		case strings.HasPrefix(rest, ".**"):
			return optionalDot
		case strings.HasPrefix(rest, "**"):
			return anyQualifiers
		case rest[0] == '*':
			return anyRun
		case rest[0] == '?':
			return anyCharacter
		}
		return literal
	})
}
