package check

import "testing"

func TestTransfer(t *testing.T) {
	const (
		split  = "m put 1 n10; a get 1 n10 u9; a put B 2 n4 u9; a put B 3 n6 u9; "
		halves = "d deliver B 2 n4; d deliver B 3 n6"
		whole  = "d deliver 1 n10 b1"
	)
	judgeSketches(t, checkTransfer, map[string]string{"": accounts[0], "B": accounts[1]}, []sketch{
		{"committed", split + "a commit u9; o browse B 2 n4; " + halves, ""},
		{"backed out", split + "a backout u9; a get 1 n10 b1", ""},
		{"abandoned", split + whole, ""},
		{"in doubt, and committed", split + "a commit u9 ?; " + halves, ""},
		{"in doubt, and not", split + "a commit u9 ?; " + whole, ""},
		{"in doubt, with one put", split + "a commit u9 ?; d deliver B 2 n4", "not-conserved partial-commit"},
		{"in doubt, with no put", split + "a commit u9 ?", "not-conserved partial-commit"},
		{"in doubt, with no get", split + "a commit u9 ?; " + whole + ";" + halves, "not-conserved partial-commit"},
		{"spent twice", split + "a commit u9; " + whole + ";" + halves, "not-conserved partial-commit repeated"},
		{"a backout keeps the coin", "m put 1 n10; a get 1 n10 u9; a backout u9", "lost not-conserved"},
		{"seen early", split + "o browse B 2 n4; a commit u9; " + halves, "seen-before-commit"},
		{"seen and backed out", split + "o browse B 2 n4; a backout u9; " + whole, "lost partial-commit uncommitted"},
		{"seen when spent", split + "a commit u9; o browse 1 n10; " + halves, "seen-after-removal"},
		{"another amount", "m put 1 n10; o browse 1 n11; d deliver 1 n10", "wrong-amount"},
	})
}
