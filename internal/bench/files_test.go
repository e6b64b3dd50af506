package bench

import "testing"

func TestEveryKindOfChangeToAFileCounts(t *testing.T) {
	before := fileList{"same": {1, 1}, "grown": {1, 1}, "overwritten": {1, 1}, "removed": {1, 1}}
	after := fileList{"same": {1, 1}, "grown": {2, 1}, "overwritten": {1, 2}, "made": {0, 1}}
	if changed := after.changedSince(before); changed != 4 {
		t.Fatalf("%d files changed, want 4", changed)
	}
}
