package frozen

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestRecordOnlyGrows(t *testing.T) {
	const before = "get\nput\n"
	for _, c := range []struct {
		name, present   string
		add             bool
		failure, record string
	}{
		{"unchanged", "put get", false, "", before},
		{"removal", "get", false, "gone or changed:\nput", before},
		{"removal, recording", "get", true, "gone or changed:\nput", before},
		{"change, recording", "get put2", true, "gone or changed:\nput", "get\nput\nput2\n"},
		{"addition", "get put move", false, "lacks these:\nmove\nTo promise", before},
		{"addition, recording", "get put move move", true, "", "get\nmove\nput\n"},
	} {
		t.Run(c.name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "record.txt")
			if err := os.WriteFile(path, []byte(before), 0o600); err != nil {
				t.Fatal(err)
			}
			err := check(path, strings.Fields(c.present), c.add)
			if (err == nil) != (c.failure == "") || err != nil && !strings.Contains(err.Error(), c.failure) {
				t.Errorf("got %v, want %q", err, c.failure)
			}
			if after, err := os.ReadFile(path); err != nil || string(after) != c.record {
				t.Errorf("the record is %q, %v; want %q", after, err, c.record)
			}
		})
	}
}
