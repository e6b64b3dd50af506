package mqsc

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// maxExcerpt is how many characters of a command a message quotes: enough for
// any name with its keyword.
const maxExcerpt = 72

// Printable escapes whatever in text could drive a terminal or hide from the
// reader. Tabs stay.
func Printable(text string) string {
	var out strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&out, `\x%02x`, text[0])
		case r == '\t' || unicode.IsPrint(r):
			out.WriteString(text[:size])
		default:
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
		text = text[size:]
	}
	return out.String()
}

// Excerpt returns the start of text, made printable.
func Excerpt(text string) string {
	count := 0
	for i := range text {
		if count++; count > maxExcerpt {
			return Printable(text[:i]) + "..."
		}
	}
	return Printable(text)
}

// oneOf lists words as "A, B or C".
func oneOf(words []string) string {
	last := len(words) - 1
	if last < 1 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:last], ", ") + " or " + words[last]
}

// advise names the keyword that word most likely stands for, or else all.
func advise(word string, keywords []string) string {
	const shortestAbbreviation = 3
	// Two edits, which is one swap, must reach a word of five letters.
	best, limit := "", min((len(word)+1)/3, 3)
	for _, keyword := range keywords {
		if len(word) > len(keyword)+limit {
			continue
		}
		distance := levenshtein.ComputeDistance(word, keyword)
		if len(word) >= shortestAbbreviation && strings.HasPrefix(keyword, word) {
			distance = 1
		}
		if distance <= limit {
			best, limit = keyword, distance-1
		}
	}
	if best == "" {
		return "use " + oneOf(keywords)
	}
	return "did you mean " + best + "?"
}
