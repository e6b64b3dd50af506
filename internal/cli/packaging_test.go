package cli

import (
	"os"
	"slices"
	"strings"
	"testing"
)

func TestPackagesLinkEveryIBMProgram(t *testing.T) {
	list, err := os.ReadFile("../../packaging/ibm-programs")
	if err != nil {
		t.Fatal(err)
	}
	var want []string
	for _, cmd := range ibmCommands() {
		want = append(want, cmd.Name())
	}
	slices.Sort(want)
	if got := strings.Fields(string(list)); !slices.Equal(got, want) {
		t.Errorf("packaging/ibm-programs has %v, and the programs are %v", got, want)
	}
}
