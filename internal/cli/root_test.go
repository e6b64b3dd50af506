package cli

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestEveryCommandHasAnExample(t *testing.T) {
	var visit func(commands ...*cobra.Command)
	visit = func(commands ...*cobra.Command) {
		for _, cmd := range commands {
			if !strings.Contains(cmd.Example, cmd.Name()) {
				t.Errorf("the help of %s has no example of it", cmd.CommandPath())
			}
			visit(cmd.Commands()...)
		}
	}
	visit(append(ibmCommands(), rootCommand())...)
}
