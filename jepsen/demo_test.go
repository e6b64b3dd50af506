package main

import (
	"os"
	"os/exec"
	"regexp"
	"testing"
)

func TestDemoShowsItsPromisesAndCleansUp(t *testing.T) {
	t.Parallel()
	scratch := t.TempDir()
	cmd := exec.CommandContext(limited(t), binary, "demo")
	cmd.Env = append(os.Environ(), "TMPDIR="+scratch)
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	for _, want := range []string{
		`ORDERS holds 3 and ANALYTICS holds 2`,
		`"payment 3": 2053 MQRC_Q_FULL`,
		`QUOTES holds 1 and RECENT holds 0`,
		`pause between acknowledgements: \d+ ms`,
		`LEDGER: +[1-9]\d* received, 0 lost, 0 repeated, 0 out of order`,
		`CURDEPTH\(2\)`,
		`receives 1000 of 1000: each once, in order`,
	} {
		if !regexp.MustCompile(want).Match(output) {
			t.Errorf("want %s in:\n%s", want, output)
		}
	}
	if left, err := os.ReadDir(scratch); err != nil || len(left) > 0 {
		t.Errorf("the demo left %v behind (%v)", left, err)
	}
}
