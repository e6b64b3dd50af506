package cli

import (
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func TestNoFlagTakesABlank(t *testing.T) {
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			may := flag.Name == "prefix" || flag.Name == "qmgr" && cmd.GroupID == groupIBM
			if err := flag.Value.Set(""); (err == nil) != may {
				t.Errorf("%s --%s '' gave %v", cmd.CommandPath(), flag.Name, err)
			}
		})
		for _, sub := range cmd.Commands() {
			visit(sub)
		}
	}
	visit(commandTree())
}
