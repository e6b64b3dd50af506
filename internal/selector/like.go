package selector

import (
	"slices"
	"unicode/utf8"
)

// likePattern is an automaton with a state for each byte of the pattern. All
// its states advance together, 64 to a word, so matching never backtracks and
// costs the text's length times a sixty-fourth of the pattern's.
type likePattern struct {
	words []likeWord
	last  int // the accepting state; state 0 is the start
}

// A likeWord describes 64 states, a bit each.
type likeWord struct {
	// A byte enters the states that are set for both of its halves.
	high, low [16]uint64
	one       uint64 // for _: a character's first byte enters, and its other bytes stay
	run       uint64 // followed by %: any byte stays
}

// noEscape is no character.
const noEscape rune = -1

// compileLike fails if the escape is not followed by %, _ or itself.
func compileLike(pattern string, escape rune) (_ *likePattern, ok bool) {
	p := &likePattern{words: make([]likeWord, 1)}
	escaped := false
	for _, r := range pattern {
		switch {
		case escaped && r != '%' && r != '_' && r != escape:
			return nil, false
		case !escaped && r == escape:
			escaped = true
		case !escaped && r == '%':
			p.words[p.last/64].run |= 1 << (p.last % 64)
		case !escaped && r == '_':
			word, bit := p.addState()
			word.one |= bit
		default:
			escaped = false
			for _, b := range utf8.AppendRune(nil, r) {
				word, bit := p.addState()
				word.high[b>>4] |= bit
				word.low[b&15] |= bit
			}
		}
	}
	return p, !escaped
}

func (p *likePattern) addState() (*likeWord, uint64) {
	if p.last++; p.last%64 == 0 {
		p.words = append(p.words, likeWord{})
	}
	return &p.words[p.last/64], 1 << (p.last % 64)
}

func (p *likePattern) matches(text string) bool {
	states := slices.Grow(make([]uint64, 0, 4), len(p.words))[:len(p.words)]
	states[0] = 1
	for i := range len(text) {
		b := text[i]
		var carry, alive uint64
		for w, before := range states {
			word := &p.words[w]
			enter, stay := word.high[b>>4]&word.low[b&15], word.run
			if utf8.RuneStart(b) {
				enter |= word.one
			} else {
				stay |= word.one
			}
			states[w] = (before<<1|carry)&enter | before&stay
			carry = before >> 63
			alive |= states[w]
		}
		if alive == 0 {
			return false
		}
	}
	return states[p.last/64]>>(p.last%64)&1 == 1
}
