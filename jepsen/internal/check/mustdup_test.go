package check

import (
	"fmt"
	"testing"
)

func TestMustdup(t *testing.T) {
	fill := func(n int) (calls string) {
		for _, call := range []string{"p put %d;", "a get %d;", "b get copy %d;"} {
			for value := range n {
				calls += fmt.Sprintf(call, value+1)
			}
		}
		return calls + "b confirm"
	}
	judgeSketches(t, checkMustdup, map[string]string{"": originals, "copy": copies}, []sketch{
		{"clean", "p put 1; p put 2 !2053; p put 3 ?; a get 1; b get copy 1", ""},
		{"a unit goes on after a refusal", "p put 1 u9 !2053; p put 2 u9; p commit u9; a get 2; b get copy 2", ""},
		{"full", fill(copiesMaxDepth), ""},
		{"overfilled", fill(copiesMaxDepth + 1), "overfilled"},
		{"no copy", "p put 1; a get 1", "half-pair lost"},
		{"no original of a put in doubt", "p put 1 ?; b get copy 1", "half-pair"},
		{"no copy of a commit in doubt", "p put 1 u9; p commit u9 ?; a get 1", "half-pair"},
		{"a refusal leaves the original", "p put 1 !2053; a get 1", "half-pair refused-yet-delivered"},
		{"a backout leaves the copy", "p put 1 u9; p backout u9; b get copy 1", "half-pair uncommitted"},
		{"the copy has another MsgID", "p put 1 ?; a get 1 #1; b get copy 1 #2", "unlike-pair"},
	})
}
