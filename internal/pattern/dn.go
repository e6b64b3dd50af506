package pattern

import (
	"cmp"
	"encoding/asn1"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// DN is an SSLPEER or SSLCERTI pattern, such as CN=app*,OU=Payments,O="Acme, Inc".
// A distinguished name must have each attribute that the pattern names, and may
// have others. A * at either end of a value stands for any text, and * alone is
// any name. The case of A to Z does not matter.
type DN string

// dnType is a type of attribute.
type dnType struct {
	keywords []string
	printed  string // by pkix.Name.String
	repeats  bool
}

// dnTypes is in IBM's order of precedence.
var dnTypes = [...]dnType{
	{keywords: []string{"MAIL", "E"}, printed: "1.2.840.113549.1.9.1"},
	{keywords: []string{"UID", "USERID"}, printed: "0.9.2342.19200300.100.1.1"},
	{keywords: []string{"CN"}, printed: "CN"},
	{keywords: []string{"T"}, printed: "2.5.4.12"},
	{keywords: []string{"OU"}, printed: "OU", repeats: true},
	{keywords: []string{"DC"}, printed: "0.9.2342.19200300.100.1.25", repeats: true},
	{keywords: []string{"O"}, printed: "O"},
	{keywords: []string{"STREET"}, printed: "STREET"},
	{keywords: []string{"L"}, printed: "L"},
	{keywords: []string{"ST", "SP", "S"}, printed: "ST"},
	{keywords: []string{"PC", "POSTALCODE"}, printed: "POSTALCODE"},
	{keywords: []string{"C"}, printed: "C"},
	{keywords: []string{"UNSTRUCTUREDNAME"}, printed: "1.2.840.113549.1.9.2"},
	{keywords: []string{"UNSTRUCTUREDADDRESS"}, printed: "1.2.840.113549.1.9.8"},
	{keywords: []string{"DNQ"}, printed: "2.5.4.46"},
}

// dnValue is what a pattern asks of one attribute.
type dnValue struct {
	text                string // in upper case
	anyBefore, anyAfter bool
}

// Check says why d is not a pattern.
func (d DN) Check() error {
	_, err := d.parse()
	return err
}

// Match reports whether d covers a name as pkix.Name.String writes it. Several OUs
// or DCs must match the name's first ones, in order. Any other attribute that the
// name has twice matches nothing, and nor does a blank name.
func (d DN) Match(name string) bool {
	wanted, err := d.parse()
	if err != nil || name == "" {
		return false
	}
	held := parseName(name)
	for t, values := range wanted {
		if len(held[t]) < len(values) || len(values) > 0 && len(held[t]) > 1 && !dnTypes[t].repeats {
			return false
		}
		for i, value := range values {
			if !value.match(held[t][i]) {
				return false
			}
		}
	}
	return true
}

// Compare goes through the attributes in order of precedence. To have more values
// of one wins, then fewer asterisks, then longer text.
func (d DN) Compare(other DN) int {
	mine, _ := d.parse()
	theirs, _ := other.parse()
	for t := range dnTypes {
		if order := cmp.Or(cmp.Compare(len(theirs[t]), len(mine[t])), slices.CompareFunc(mine[t], theirs[t], dnValue.compare)); order != 0 {
			return order
		}
	}
	return cmp.Compare(d, other)
}

func (v dnValue) match(text string) bool {
	switch {
	case v.anyBefore && v.anyAfter:
		return strings.Contains(text, v.text)
	case v.anyBefore:
		return strings.HasSuffix(text, v.text)
	case v.anyAfter:
		return strings.HasPrefix(text, v.text)
	}
	return text == v.text
}

func (v dnValue) compare(other dnValue) int {
	return cmp.Or(cmp.Compare(v.looseness(), other.looseness()), cmp.Compare(len(other.text), len(v.text)))
}

func (v dnValue) looseness() int {
	switch {
	case !v.anyBefore && !v.anyAfter:
		return 0
	case v.text == "":
		return 3
	case v.anyBefore && v.anyAfter:
		return 2
	}
	return 1
}

// dnPattern has the values of each of dnTypes.
type dnPattern [len(dnTypes)][]dnValue

func (d DN) parse() (parsed dnPattern, err error) {
	if err := checkText(string(d)); err != nil || d == "*" {
		return dnPattern{}, err
	}
	items, closed := splitEscaped(string(d), ",;+")
	if !closed {
		return dnPattern{}, errors.New(`it ends inside double quotes, or with a \`)
	}
	for _, item := range items {
		keyword, written, found := strings.Cut(item, "=")
		keyword = upper(strings.TrimSpace(keyword))
		t := slices.IndexFunc(dnTypes[:], func(t dnType) bool { return slices.Contains(t.keywords, keyword) })
		value := parseValue(written)
		switch {
		case !found:
			return dnPattern{}, fmt.Errorf(`%.32q is not an attribute such as CN=app: put a value that has , ; or + in double quotes`, item)
		case keyword == "SERIALNUMBER":
			return dnPattern{}, errors.New("SERIALNUMBER cannot be matched, since a rule sees only a certificate's subject and issuer")
		case t < 0:
			return dnPattern{}, fmt.Errorf("%.32q is not an attribute of a distinguished name: use %s", keyword, dnKeywords())
		case len(parsed[t]) > 0 && !dnTypes[t].repeats:
			return dnPattern{}, fmt.Errorf("it has %s twice, and only OU and DC may repeat", keyword)
		case value == dnValue{}:
			return dnPattern{}, fmt.Errorf("%s has no value: write %[1]s=* for any", keyword)
		}
		parsed[t] = append(parsed[t], value)
	}
	return parsed, nil
}

func dnKeywords() string {
	var keywords []string
	for _, t := range dnTypes {
		keywords = append(keywords, t.keywords[0])
	}
	return strings.Join(keywords, ", ")
}

func parseValue(written string) (v dnValue) {
	// endsWith disregards a last character that is escaped.
	endsWith := func(last string) bool {
		rest, found := strings.CutSuffix(written, last)
		return found && (len(rest)-len(strings.TrimRight(rest, `\`)))%2 == 0
	}
	written = strings.TrimLeft(written, " ")
	for endsWith(" ") {
		written = written[:len(written)-1]
	}
	if len(written) > 1 && written[0] == '"' && endsWith(`"`) {
		written = written[1 : len(written)-1]
	}
	written, v.anyBefore = strings.CutPrefix(written, "*")
	if v.anyAfter = endsWith("*"); v.anyAfter {
		written = written[:len(written)-1]
	}
	v.text = upper(unescape(written))
	return v
}

// parseName returns a name's values of each of dnTypes, in upper case.
func parseName(name string) (held [len(dnTypes)][]string) {
	items, _ := splitEscaped(name, ",+")
	for _, item := range items {
		printed, written, _ := strings.Cut(item, "=")
		t := slices.IndexFunc(dnTypes[:], func(t dnType) bool { return t.printed == printed })
		if t < 0 {
			continue
		}
		value := unescape(written)
		// An attribute that Go has no keyword for comes as # and its DER in hex.
		if digits, encoded := strings.CutPrefix(written, "#"); encoded {
			var decoded string
			if der, err := hex.DecodeString(digits); err == nil {
				if _, err := asn1.Unmarshal(der, &decoded); err == nil {
					value = decoded
				}
			}
		}
		held[t] = append(held[t], upper(value))
	}
	return held
}

// splitEscaped cuts text at each separator that is neither in double quotes nor
// after a backslash. It is not closed if it ends in the midst of either.
func splitEscaped(text, separators string) (items []string, closed bool) {
	start, quoted, escaped := 0, false, false
	for i := range len(text) {
		switch c := text[i]; {
		case escaped:
			escaped = false
		case c == '\\':
			escaped = true
		case c == '"':
			quoted = !quoted
		case !quoted && strings.IndexByte(separators, c) >= 0:
			items, start = append(items, text[start:i]), i+1
		}
	}
	return append(items, text[start:]), !quoted && !escaped
}

func unescape(text string) string {
	var plain []byte
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) {
			i++
		}
		plain = append(plain, text[i])
	}
	return string(plain)
}

// upper folds only a to z. Unicode's rules would let another letter pass for one
// of them.
func upper(text string) string {
	folded := []byte(text)
	for i, c := range folded {
		if 'a' <= c && c <= 'z' {
			folded[i] = c - 'a' + 'A'
		}
	}
	return string(folded)
}
