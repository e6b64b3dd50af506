// Package cli is raftmq's command line. Data goes to stdout, and progress and
// errors to stderr; a command that fails exits non-zero and names the cause.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
)

// exitError ends the program with that code. The command has already said why.
type exitError struct{ code int }

func (e exitError) Error() string { return fmt.Sprintf("exit status %d", e.code) }

// exitWith gives the cause on stderr, and ends the program with that code.
func exitWith(cmd *cobra.Command, code int, err error) error {
	fmt.Fprintf(os.Stderr, "%s: %v\n", programName(cmd), err)
	return exitError{code}
}

// Main runs a command line and returns its exit code. When args[0] is the name
// of one of IBM's programs, such as runmqsc, it runs that program.
func Main(args []string) int {
	root := commandTree()
	program := strings.TrimSuffix(filepath.Base(args[0]), ".exe")
	args = args[1:]
	for _, cmd := range root.Commands() {
		if cmd.GroupID == groupIBM && cmd.Name() == program {
			args = append([]string{program}, args...)
		}
	}
	root.SetArgs(args)

	cmd, err := root.ExecuteC()
	if err == nil {
		return 0
	}
	if exit, ok := errors.AsType[exitError](err); ok {
		return exit.code
	}
	fmt.Fprintf(os.Stderr, "%s: %v\n", cmd.CommandPath(), err)
	return 1
}

// The headings of the help text.
const (
	groupRun     = "run"
	groupUse     = "use"
	groupInspect = "inspect"
	groupIBM     = "ibm"
)

// commandTree is raftmq's own commands, IBM's programs, and cobra's help and completion.
func commandTree() *cobra.Command {
	root := rootCommand()
	for _, ibm := range ibmCommands() {
		ibm.GroupID = groupIBM
		root.AddCommand(ibm)
	}
	refuseBlanks(root)
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "help":
			cmd.Example = "  raftmq help audit trace"
		case "completion":
			cmd.Example = "  source <(raftmq completion bash)"
			for _, shell := range cmd.Commands() {
				shell.Example = fmt.Sprintf("  raftmq completion %[1]s > raftmq.%[1]s", shell.Name())
			}
		}
	}
	return root
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "raftmq",
		Short: "A message broker with IBM MQ's model, on a Raft log",
		Example: `  raftmq demo
  raftmq dev &
  echo 'DEFINE QLOCAL(ORDERS)' | raftmq mqsc
  echo hello | raftmq put ORDERS
  raftmq get ORDERS`,
		Version:       buildVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(usageError)
	group := func(id, title string, members ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: id, Title: title})
		for _, member := range members {
			member.GroupID = id
		}
		root.AddCommand(members...)
	}
	group(groupRun, "Run a cluster:", serveCommand(), devCommand(), demoCommand(), qmgrCommand(), userCommand(),
		certsCommand(), membersCommand(), backupCommand(), restoreCommand())
	group(groupUse, "Use it:", mqscCommand(), putCommand(), getCommand(), browseCommand(),
		pubCommand(), subCommand(), requestCommand(), replyCommand(), moveCommand(), exportCommand(), importCommand())
	group(groupInspect, "Look into it:", statusCommand(), dumpCommand(), auditCommand(), benchCommand(), versionCommand())
	group(groupIBM, "IBM MQ's programs, which also run through a link of that name:")
	return root
}

func usageError(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w\nSee '%s --help'", err, cmd.CommandPath())
}

// exactArgs wants one argument for each name.
func exactArgs(names ...string) cobra.PositionalArgs { return argsAndOptional(0, names...) }

// argsAndOptional wants one argument for each name, and allows so many more.
func argsAndOptional(optional int, names ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch most := len(names) + optional; {
		case len(args) < len(names):
			return usageError(cmd, fmt.Errorf("%s is missing", names[len(args)]))
		case len(args) > most:
			return usageError(cmd, fmt.Errorf("unexpected argument %q", args[most]))
		}
		return nil
	}
}

// optionalArg returns "" for an argument that was left out.
func optionalArg(args []string, i int) string {
	if i < len(args) {
		return args[i]
	}
	return ""
}

// interruptible returns a context that ends at Ctrl-C or SIGTERM, for a command
// that has something to finish first. A second signal ends the program at once.
func interruptible(parent context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(parent, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

// surviveClosedPipe makes a write to a pipe with no reader return an error, where
// it would end the program before it could tidy up. A stdout that was closed before
// the start gives no error: Go's runtime reopens it on /dev/null.
func surviveClosedPipe() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) }
