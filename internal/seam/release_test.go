package seam

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"raftmq/internal/seam/control"
)

func TestOnlyAFaultsBuildKnowsTheVariable(t *testing.T) {
	for _, c := range []struct {
		program, tags string
		want          bool
	}{{"raftmq", "", false}, {"node", "", false}, {"node", "faults", true}} {
		path := filepath.Join(t.TempDir(), c.program)
		if out, err := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s", "-tags="+c.tags, "-o", path, "raftmq/cmd/"+c.program).CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		binary, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, mark := range []string{control.Variable, "seam/undo.(*Record)"} {
			if got := bytes.Contains(binary, []byte(mark)); got != c.want {
				t.Errorf("%s with tags %q holds %s: %t; want %t", c.program, c.tags, mark, got, c.want)
			}
		}
	}
}
