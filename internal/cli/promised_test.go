package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"raftmq/internal/frozen"
	"raftmq/internal/server"
)

func TestPromisedCommandLine(t *testing.T) {
	root := rootCommand()
	root.AddCommand(ibmCommands()...)
	root.InitDefaultVersionFlag()
	lines := append(promisesOf(root), promisesOf(server.Command("raftmq-node"))...)

	sources, err := filepath.Glob("*.go")
	if err != nil {
		t.Fatal(err)
	}
	variable := regexp.MustCompile(`"(RAFTMQ_[A-Z_]+)"|Variable += "([A-Z_]+)"`)
	for _, source := range sources {
		text, err := os.ReadFile(source)
		if err != nil {
			t.Fatal(err)
		}
		if !strings.HasSuffix(source, "_test.go") {
			for _, match := range variable.FindAllStringSubmatch(string(text), -1) {
				lines = append(lines, "raftmq $"+match[1]+match[2])
			}
		}
	}
	frozen.Check(t, "../../compat/testdata/promised/cli.txt", lines)
}

var variableInUsage = regexp.MustCompile(`\[(\$[A-Z_]+)\]`)

// promisesOf leaves out what is hidden, which is for raftmq's own use.
func promisesOf(cmd *cobra.Command) (lines []string) {
	if cmd.Hidden {
		return nil
	}
	path := cmd.CommandPath()
	lines = append(lines, path)
	for _, alias := range cmd.Aliases {
		lines = append(lines, path+" alias "+alias)
	}
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if flag.Hidden {
			return
		}
		name := path + " --" + flag.Name
		if flag.NoOptDefVal == "" {
			lines = append(lines, name+" VALUE")
		} else {
			lines = append(lines, name)
		}
		if flag.Shorthand != "" {
			lines = append(lines, name+" is -"+flag.Shorthand)
		}
		for _, match := range variableInUsage.FindAllStringSubmatch(flag.Usage, -1) {
			lines = append(lines, name+" is "+match[1])
		}
	})
	for _, sub := range cmd.Commands() {
		lines = append(lines, promisesOf(sub)...)
	}
	return lines
}
