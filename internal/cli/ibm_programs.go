package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"raftmq/client"
	"raftmq/mq"
)

// exitMissingParameter is the exit code of IBM's samples without a queue or topic.
const exitMissingParameter = 99

const (
	missingQueue = "Required parameter missing - queue name"
	missingTopic = "Required parameter missing - topic string"
)

// ibmCommands have IBM's arguments and write IBM's text to stdout. Unlike
// IBM's, they exit non-zero when a call fails, and give the cause on stderr.
func ibmCommands() []*cobra.Command {
	return []*cobra.Command{
		scriptCommand("runmqsc"), amqsputCommand(), amqsgetCommand(), amqsbcgCommand(),
		amqspubCommand(), amqssubCommand(), dspmqCommand(), setmqautCommand(), dspmqautCommand(), dmpmqcfgCommand(),
	}
}

// programName is the name in a command's errors and its messages' PutApplName.
func programName(cmd *cobra.Command) string {
	if cmd.GroupID == groupIBM {
		return cmd.Name()
	}
	return cmd.CommandPath()
}

func reasonOf(err error) mq.Reason {
	if reason, ok := errors.AsType[mq.Reason](err); ok {
		return reason
	}
	return mq.UnexpectedError
}

// exitCodeOf returns what a Unix shell sees of a reason code, as IBM's samples
// exit with after a failed connect; but a failure must never come out as 0.
func exitCodeOf(reason mq.Reason) int { return max(int(uint8(reason)), 1) }

// sample is one run of a program that works on the queue or topic that it is given.
type sample struct {
	clientFlags
	program string
	object  string
}

// command completes cmd, which takes QUEUE or TOPIC, QMGR and up to extra more
// arguments.
func (s *sample) command(cmd *cobra.Command, extra int, run func(ctx context.Context, extras []string) error) *cobra.Command {
	const common = 2
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > common+extra {
			return usageError(cmd, fmt.Errorf("unexpected argument %q", args[common+extra]))
		}
		s.program = programName(cmd)
		if len(args) > 0 {
			s.object = args[0]
		}
		if len(args) > 1 && args[1] != "" {
			s.qmgr = args[1]
		}
		if user := os.Getenv(ibmUserVariable); user != "" && s.user == "" {
			s.user, s.asksPassword = user, true
		}
		ctx, stop := interruptible(cmd.Context())
		defer stop()
		surviveClosedPipe()
		return run(ctx, args[min(len(args), common):])
	}
	s.register(cmd)
	return cmd
}

// exit gives the cause of a failure on stderr.
func (s *sample) exit(code int, err error) error {
	fmt.Fprintf(os.Stderr, "%s: %v\n", s.program, err)
	return exitError{code}
}

// callFailed reports an MQI call as amqsput and amqsget do.
func (s *sample) callFailed(call string, err error) error {
	reason := reasonOf(err)
	fmt.Printf("%s ended with reason code %d\n", call, int32(reason))
	return s.exit(exitCodeOf(reason), err)
}

// session runs work on a connection, between the lines that open and close the
// output of a sample.
func (s *sample) session(ctx context.Context, title, missing string, work func(*client.Conn) error) error {
	fmt.Printf("Sample %s start\n", title)
	if s.object == "" {
		fmt.Println(missing)
		return exitError{exitMissingParameter}
	}
	conn, err := s.connect(ctx, s.program)
	if err != nil {
		return s.callFailed("MQCONNX", err)
	}
	err = work(conn)
	if closeErr := conn.Close(); closeErr != nil && err == nil {
		err = s.callFailed("MQDISC", closeErr)
	}
	fmt.Printf("Sample %s end\n", title)
	return err
}

// openFailed reports an open, of a queue or topic, for that purpose.
func (s *sample) openFailed(what, purpose string, err error) error {
	defer fmt.Printf("unable to open %s for %s\n", what, purpose)
	return s.callFailed("MQOPEN", err)
}

// sampleOptions echoes and reads an argument that is a sum of IBM's options, of
// which only the known ones can be honoured.
func sampleOptions(label string, extras []string, known uint64) (uint64, error) {
	if len(extras) == 0 {
		return 0, nil
	}
	fmt.Printf("%s options are %s\n", label, printable(extras[0]))
	options, err := strconv.ParseUint(strings.TrimSpace(extras[0]), 10, 32)
	if err != nil {
		return 0, &mq.Error{Reason: mq.OptionsError, Detail: fmt.Sprintf("the %s options %q are not a decimal number", label, extras[0])}
	}
	if unknown := options &^ known; unknown != 0 {
		return 0, &mq.Error{Reason: mq.OptionsError, Detail: fmt.Sprintf("of the %s options, %d is not supported; --help lists those that are", label, unknown)}
	}
	return options, nil
}
