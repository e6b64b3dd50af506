package cli

import "testing"

func TestPutResultAccountsForEveryLine(t *testing.T) {
	for want, result := range map[string]putResult{
		"Not stored: line 1 and any after it.":                                                {},
		"Unknown: line 1. Not stored: line 2 and any after it.":                               {unknown: 1},
		"Stored: lines 1 to 7. Unknown: lines 8 to 10. Not stored: line 11 and any after it.": {stored: 7, unknown: 3},
	} {
		if got := result.ofLines(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
