package mqsc

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"raftmq/commands"
	"raftmq/internal/attr"
)

// secrets are the parameters whose values are accepted and thrown away. They are
// not in the attribute table, so that nothing can store one.
var secrets = []struct {
	keyword string
	on      []attr.Type
}{
	{"PASSWORD", []attr.Type{attr.Sender, attr.ClusterSender, attr.Server, attr.Requester, attr.ClientConn}},
	{"SSLKEYP", []attr.Type{attr.MQTTChannel}},
	{"LDAPPWD", []attr.Type{attr.LDAPAuthInfo, attr.CRLAuthInfo}},
	{"KEYRPWD", []attr.Type{attr.QMgr}},
	{"SSLCRYP", []attr.Type{attr.QMgr}},
	{"INITKEY", []attr.Type{attr.QMgr}},
}

// maxSlips is how many edits from a secret's keyword still count as that keyword.
const maxSlips = 2

func secretRules(t attr.Type) (rules []rule) {
	for _, secret := range secrets {
		if !slices.Contains(secret.on, t) {
			continue
		}
		rules = append(rules, rule{Def: &attr.Def{Keyword: secret.keyword, Kind: attr.Text}, read: func(p *parser, given parameter) *commands.Refusal {
			if len(given.values) != 1 {
				return badSecret(given.span)
			}
			p.secrets = append(p.secrets, given.values[0].span)
			if strings.Trim(given.values[0].text, " ") != "" {
				p.note(fmt.Sprintf("%s is accepted and discarded: raftmq has no use for it, and keeps no secret in its log.", secret.keyword))
			}
			return nil
		}})
	}
	return rules
}

func badSecret(at span) *commands.Refusal {
	return syntaxError(at, "the command is not valid at or after a secret, which is not shown: write one as KEYWORD('text'), with '' for an apostrophe")
}

// recorded returns the text of a command that has parsed, without its secrets or
// their lengths. It hides nothing else that has an effect, as Redact might.
func (p *parser) recorded() string {
	var out strings.Builder
	done := 0
	for _, secret := range p.secrets {
		out.WriteString(p.source[done:secret.start] + "'********'")
		done = secret.end
	}
	return out.String() + p.source[done:p.position] + redactComment(p.source[p.position:])
}

// withoutSecrets returns a refusal of text that quotes none of its secrets.
func withoutSecrets(qmgr, text string, refusal *commands.Refusal) *commands.Refusal {
	var r redactor
	redacted := r.redact(text)
	at := span{refusal.TokenStart, refusal.TokenEnd}
	switch {
	case redacted[:at.end] == text[:at.end]:
		return refusal // a refusal quotes nothing that follows its token
	case r.state > closed:
		return badSecret(at)
	}
	if _, again := parse(qmgr, redacted); again != nil {
		return again
	}
	return badSecret(at)
}

// Redact returns a command with a * for each byte of its secrets, so that offsets
// into it still hold. The command need not be valid: where it is unclear how far a
// secret goes, all the rest is hidden.
func Redact(text string) string { return new(redactor).redact(text) }

// redactComment hides the secrets of a command that is commented out, and lets prose be.
func redactComment(text string) string { return (&redactor{prose: true}).redact(text) }

// secretState is where a redactor is in KEYWORD('secret').
type secretState uint8

const (
	outside secretState = iota
	afterWord
	closed // just after the bracket
	opened
	inBare
	inQuotes
	afterQuote // which may be the first of two
	afterValue
	lost
)

// redactor goes a byte at a time, since a line is echoed before the next is read.
// It looks inside quotes too: one that was left open may have swallowed a secret.
type redactor struct {
	prose  bool
	state  secretState
	word   []byte
	quoted bool
	depth  int // of brackets
}

// redact takes the next part of a command.
func (r *redactor) redact(text string) string {
	out := []byte(text)
	for i, b := range out {
		if r.step(b) {
			out[i] = '*'
		}
	}
	return string(out)
}

// step reports whether b is to be hidden.
func (r *redactor) step(b byte) bool {
	separator := strings.IndexByte(separators, b) >= 0
	switch state := r.state; {
	case state == outside || state == afterWord:
		r.search(b, separator)
		return r.state == lost
	case state == lost:
	case state == inQuotes:
		if b == '\'' {
			r.state = afterQuote
		}
	case state == closed && (separator || b == ';'):
		r.state = outside
		return false
	case state == closed:
		r.state = lost
	case state == opened && separator:
		return false
	case state != opened && b == ')':
		r.state = closed
		return false
	case separator:
		r.state = afterValue
		return false
	case b == '\'' && (state == opened || state == afterQuote):
		r.state = inQuotes
	case (state == opened || state == inBare) && strings.IndexByte(delimiters, b) < 0:
		r.state = inBare
	default:
		r.state = lost
	}
	return true
}

// search looks for a secret's keyword.
func (r *redactor) search(b byte, separator bool) {
	const longestWord = 16 // longer than any keyword with its slips
	letter := 'A' <= b && b <= 'Z' || 'a' <= b && b <= 'z'
	if separator {
		r.state = afterWord
		return
	}
	if !letter || r.state == afterWord {
		word := fold(string(r.word))
		r.word, r.state = r.word[:0], outside
		switch {
		case b == '(' && namesSecret(word, maxSlips):
			r.state = opened
			return
		case (b == '=' || !r.prose && !r.quoted && r.depth == 0) && namesSecret(word, 0):
			r.state = lost // as in PASSWORD=secret
			return
		}
	}
	switch {
	case letter:
		r.word = append(r.word[max(len(r.word)-longestWord, 0):], b)
	case b == '\'':
		r.quoted = !r.quoted
	case b == '(' && !r.quoted:
		r.depth++
	case b == ')' && !r.quoted:
		r.depth = max(r.depth-1, 0)
	}
}

// namesSecret allows for a missing blank, as when + follows the word before.
func namesSecret(word string, slips int) bool {
	if attr.QMgr.Find(word) != nil {
		return false // SSLKEYR is no slip for SSLKEYP
	}
	for _, secret := range secrets {
		if strings.HasSuffix(word, secret.keyword) || slips > 0 && levenshtein.ComputeDistance(word, secret.keyword) <= slips {
			return true
		}
	}
	return false
}
