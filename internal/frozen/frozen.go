// Package frozen lets a test hold a surface, such as an API, to a record of what
// has been released. A record is a text file with a line for each promise.
package frozen

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
)

const addCommand = "go test ./cluster ./compat ./internal/cli ./internal/server -run Promised -record"

var record = flag.Bool("record", false, "add what is new to the records of what is promised")

// Check fails unless the record at path has exactly the present lines. With -record
// it first adds those that are new. It never takes one out.
func Check(t *testing.T, path string, present []string) {
	t.Helper()
	if err := check(path, present, *record); err != nil {
		t.Error(err)
	}
}

func check(path string, present []string, add bool) error {
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	recorded := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
	var broken, unrecorded error
	if gone := without(recorded, present); len(gone) > 0 {
		broken = fmt.Errorf("%s promises these for good, and they are gone or changed:\n%s", path, strings.Join(gone, "\n"))
	}
	switch added := without(present, recorded); {
	case len(added) == 0:
	case add:
		all := slices.Sorted(slices.Values(append(recorded, added...)))
		unrecorded = os.WriteFile(path, []byte(strings.Join(all, "\n")+"\n"), 0o644)
	default:
		unrecorded = fmt.Errorf("%s lacks these:\n%s\nTo promise them for good, run: %s", path, strings.Join(added, "\n"), addCommand)
	}
	return errors.Join(broken, unrecorded)
}

// without returns the lines that are not among others, sorted and once each.
func without(lines, others []string) []string {
	others = slices.Sorted(slices.Values(others))
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(lines))), func(line string) bool {
		_, found := slices.BinarySearch(others, line)
		return found
	})
}
