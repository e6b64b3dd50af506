package attr

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Before CAPEXPRY was an attribute, IBM took it inside CUSTOM.
var customCap = regexp.MustCompile(`(?i)\bCAPEXPRY *\( *(\d{1,9}|NOLIMIT|ASPARENT) *\)`)

// SplitCustom returns the CAPEXPRY in a CUSTOM, or else a zero value, and the rest of
// the text, which has no effect.
func SplitCustom(text string) (limit Value, rest string) {
	at := customCap.FindStringSubmatchIndex(text)
	if at == nil {
		return Value{}, strings.TrimSpace(text)
	}
	limit = Word(strings.ToUpper(text[at[2]:at[3]]))
	if n, err := strconv.ParseInt(limit.Text, 10, 64); err == nil {
		limit = Int(n)
	}
	return limit, strings.TrimSpace(text[:at[0]] + text[at[1]:])
}

func customForm(text string) error {
	limit, rest := SplitCustom(text)
	if strings.Contains(strings.ToUpper(rest), "CAPEXPRY") || limit == Int(0) && rest != strings.TrimSpace(text) {
		return fmt.Errorf("write CAPEXPRY(n) once, with n from 1 to %d tenths of a second, or NOLIMIT", maxCount)
	}
	return nil
}

// Cap returns the CAPEXPRY that the settings give, if any. The attribute itself comes
// before one in CUSTOM.
func (s Settings) Cap() (Value, bool) {
	if limit, set := s.Lookup(CapExpiry); set {
		return limit, true
	}
	custom, set := s.Lookup(Custom)
	if !set {
		return Value{}, false
	}
	limit, _ := SplitCustom(custom.Text)
	return limit, limit != Value{} && limit != AsParent
}
