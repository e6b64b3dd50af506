package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"raftmq/client"
	"raftmq/internal/mqsc"
)

// runmqsc's exit codes.
const (
	exitCommandFailed = 10
	exitCouldNotRun   = 20
)

// maxLinesAhead bounds how far a script is read and sent ahead of its report.
const maxLinesAhead = 512

type mqscOptions struct {
	clientFlags
	file                 string
	noEcho, verify, json bool
	atomic, plan         bool
}

func mqscCommand() *cobra.Command { return scriptCommand("mqsc") }

func scriptCommand(name string) *cobra.Command {
	var o mqscOptions
	cmd := &cobra.Command{
		Use:   name + " [QMGR]",
		Short: "Run MQSC commands from stdin or a file",
		Long: `Run MQSC commands from stdin or a file, up to END or the end of the input.

A command that fails changes nothing, and the script goes on. The exit code is 0
when all succeeded, 10 when some failed, and 20 when the script could not be run
to its end.

--check needs no server, and finds what is wrong in the text. --plan shows what
each command would change, and changes nothing. --atomic applies all of the script
or none of it. A command may have 64 KiB; with --plan or --atomic, a script may
have 50,000 commands and 32 MiB.`,
		Example: fmt.Sprintf(`  echo 'DEFINE QLOCAL(ORDERS) MAXDEPTH(100000)' | raftmq %[1]s
  echo 'DISPLAY QLOCAL(*) CURDEPTH' | raftmq %[1]s --json
  raftmq %[1]s -f queues.mqsc QM1
  raftmq %[1]s -f queues.mqsc --plan
  raftmq %[1]s -f queues.mqsc --atomic`, name),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := o.takeArguments(cmd, args); err != nil {
				return couldNotRun(cmd, usageError(cmd, err))
			}
			o.asksPassword = name == "runmqsc" && o.user != ""
			if wantsPrompt(cmd) {
				if err := o.prompt(cmd.Context(), programName(cmd)); err != nil {
					return couldNotRun(cmd, err)
				}
				return nil
			}
			report := &scriptReport{out: os.Stdout, echo: !o.noEcho, json: o.json, file: o.file}
			if err := o.run(cmd.Context(), programName(cmd), report); err != nil {
				return couldNotRun(cmd, err)
			}
			if failed := report.tally.SyntaxErrors + report.tally.Failed; failed > 0 {
				if o.atomic {
					fmt.Fprintf(os.Stderr, "%s: none of the script was applied. %s\n", programName(cmd), report.firstFailure)
					return exitError{exitCommandFailed}
				}
				// The report may be long, or may not be going where anyone looks.
				fmt.Fprintf(os.Stderr, "%s: %d of %d commands failed. %s\n", programName(cmd), failed, report.tally.Read, report.firstFailure)
				return exitError{exitCommandFailed}
			}
			return nil
		},
	}
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error { return couldNotRun(cmd, usageError(cmd, err)) })
	o.register(cmd)
	flags := cmd.Flags()
	flags.StringVarP(&o.file, "file", "f", "-", "read the script from this `path`; - is stdin")
	flags.BoolVarP(&o.noEcho, "no-echo", "e", false, "do not repeat the script's lines in the report")
	flags.BoolVarP(&o.verify, "check", "v", false, "only check the syntax, with no server")
	flags.BoolVar(&o.plan, "plan", false, "show what the script would change, and change nothing")
	flags.BoolVar(&o.atomic, "atomic", false, "apply all of the script or none of it")
	flags.BoolVar(&o.json, "json", false, "print a JSON object for each command, and nothing else")
	return cmd
}

func couldNotRun(cmd *cobra.Command, err error) error { return exitWith(cmd, exitCouldNotRun, err) }

func (o *mqscOptions) takeArguments(cmd *cobra.Command, args []string) error {
	switch {
	case o.verify && (o.plan || o.atomic), o.plan && o.atomic:
		return errors.New("give only one of --check, --plan and --atomic")
	case len(args) > 1:
		return fmt.Errorf("unexpected argument %q: give commands on stdin, or with -f FILE", args[1])
	case len(args) == 0:
	case strings.TrimSpace(args[0]) == "" && cmd.GroupID != groupIBM:
		return errors.New("QMGR cannot be blank")
	case cmd.Flags().Changed("qmgr") && o.qmgr != args[0]:
		return fmt.Errorf("both %q and --qmgr %q name the queue manager", args[0], o.qmgr)
	default:
		o.qmgr = args[0]
	}
	return nil
}

func (o *mqscOptions) run(ctx context.Context, program string, report *scriptReport) error {
	var input io.Reader = os.Stdin
	if o.file != "-" {
		file, err := os.Open(o.file)
		if err != nil {
			return err
		}
		defer file.Close()
		input = file
	}
	ctx, stop := interruptible(ctx)
	defer stop()
	surviveClosedPipe()

	report.text("raftmq MQSC\n")
	run := scriptRun{report: report, start: verifyCommand}
	if o.verify {
		report.text("Checking the syntax only.\n\n\n")
	} else {
		conn, err := o.connect(ctx, program)
		if err != nil {
			report.text(mqsc.FailureLine(reasonOf(err)) + "\n\n" + report.tally.Summary())
			return err
		}
		defer conn.Close() // each command has been answered or reported by then
		report.text("Starting MQSC for queue manager " + printable(conn.QueueManager()) + ".\n\n\n")
		if (o.plan || o.atomic) && report.err == nil {
			return o.runWhole(ctx, conn, mqsc.NewReader(input), report)
		}
		run.start = func(ctx context.Context, text string) mqscAnswer { return conn.MQSCAsync(ctx, text).Wait }
	}
	if report.err != nil {
		return report.unwritten("no command was run")
	}
	err := run.run(ctx, mqsc.NewReader(input))
	report.text(report.tally.Summary())
	if o.verify {
		return cmp.Or(err, report.err)
	}
	return cmp.Or(err, report.unwritten("the script was run to its end"))
}

// mqscAnswer waits for the result of a command that has been started.
type mqscAnswer func(context.Context) (*client.Result, error)

func verifyCommand(_ context.Context, text string) mqscAnswer {
	command, refusal := mqsc.Parse(text)
	return func(context.Context) (*client.Result, error) {
		if refusal != nil {
			return nil, unsent{refusal}
		}
		return &client.Result{Note: command.Administered().Note}, nil
	}
}

// scriptRun starts a script's commands without waiting for their answers, and
// reports them in order.
type scriptRun struct {
	report *scriptReport
	start  func(ctx context.Context, text string) mqscAnswer
}

// scriptStep is a line, and the answer to the command that it completes.
type scriptStep struct {
	mqsc.Line
	answer mqscAnswer
}

// run returns once each command that was started is reported. An error means
// that the script was not run to its end.
func (r scriptRun) run(ctx context.Context, script *mqsc.Reader) error {
	answering, cancel := withGrace(ctx)
	defer cancel()
	sending, stopSending := context.WithCancelCause(ctx)
	defer stopSending(nil)

	steps := make(chan scriptStep, maxLinesAhead)
	var sendErr, broken error
	go func() {
		defer close(steps)
		sendErr = r.send(sending, answering, script, steps)
	}()

	lastRun := 0
	for step := range steps {
		r.report.line(step.Line)
		if step.Command != nil {
			lastRun = step.Number
			result, err := step.answer(answering)
			if refused := r.report.outcome(step.Command, result, err); !refused {
				broken = cmp.Or(broken, err)
			}
		}
		if failure := cmp.Or(broken, r.report.err); failure != nil {
			stopSending(failure)
		}
	}
	if err := cmp.Or(broken, sendErr); err != nil && lastRun > 0 {
		return fmt.Errorf("%w; no command after line %d was run", err, lastRun)
	} else if err != nil {
		return fmt.Errorf("%w; no command was run", err)
	}
	return nil
}

// send starts commands under calls until sending ends. It reads in a goroutine
// of its own, since a read cannot be interrupted.
func (r scriptRun) send(sending, calls context.Context, script *mqsc.Reader, steps chan<- scriptStep) error {
	type read struct {
		line mqsc.Line
		err  error
	}
	reads := make(chan read)
	go func() {
		for next := (read{}); next.err == nil; {
			next.line, next.err = script.Next()
			select {
			case reads <- next:
			case <-sending.Done():
				return
			}
		}
	}()
	for sending.Err() == nil {
		select {
		case <-sending.Done():
		case next := <-reads:
			if errors.Is(next.err, io.EOF) {
				return nil
			} else if next.err != nil {
				return next.err
			}
			steps <- r.step(calls, next.line)
		}
	}
	return context.Cause(sending)
}

func (r scriptRun) step(ctx context.Context, line mqsc.Line) scriptStep {
	switch command := line.Command; {
	case command == nil:
		return scriptStep{Line: line}
	case command.Refusal != nil:
		return scriptStep{line, func(context.Context) (*client.Result, error) { return nil, unsent{command.Refusal} }}
	default:
		return scriptStep{line, r.start(ctx, command.Text)}
	}
}
