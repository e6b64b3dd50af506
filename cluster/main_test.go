package cluster

import (
	"flag"
	"testing"
)

// TestMain runs more tests at once than there may be cores, since they mostly wait.
// The command line can still say otherwise, since it is parsed later.
func TestMain(m *testing.M) {
	if err := flag.Set("test.parallel", "6"); err != nil {
		panic(err)
	}
	m.Run()
}
