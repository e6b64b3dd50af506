package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"raftmq/client"
	"raftmq/mq"
)

// Open options that are usual in IBM's examples, and have no effect here.
const (
	bindOptions      = 0x4000 | 0x8000      // MQOO_BIND_ON_OPEN and MQOO_BIND_NOT_FIXED
	inertOpenOptions = 0x2000 | bindOptions // with MQOO_FAIL_IF_QUIESCING
)

func amqsputCommand() *cobra.Command {
	var s sample
	cmd := &cobra.Command{
		Use:     "amqsput QUEUE [QMGR [OPEN_OPTIONS [CLOSE_OPTIONS [TARGET_QMGR [DYNAMIC_NAME]]]]]",
		Short:   "Put each line of stdin, up to an empty line or the first failure",
		Example: "  echo hello | raftmq amqsput ORDERS QM1",
	}
	return s.command(cmd, 4, func(ctx context.Context, extras []string) error {
		return s.session(ctx, "AMQSPUT0", missingQueue, func(conn *client.Conn) error { return s.put(ctx, conn, extras) })
	})
}

func (s *sample) put(ctx context.Context, conn *client.Conn, extras []string) error {
	fmt.Println("target queue is " + printable(s.object))
	args, err := readPutArguments(extras)
	if err != nil {
		return s.openFailed("queue", "output", err)
	}
	if args.open&bindOptions != 0 {
		fmt.Fprintf(os.Stderr, "%s: the bind option has no effect; a cluster queue's DEFBIND decides\n", s.program)
	}
	queue, err := conn.Open(ctx, s.object, args.open&^inertOpenOptions|mq.StopAtRefusal, client.TargetQueueManager(args.target), client.DynamicName(args.dynamicName))
	if err != nil {
		return s.openFailed("queue", "output", err)
	}
	if queue.Dynamic() == client.Temporary {
		fmt.Fprintf(os.Stderr, "%s: the model made the temporary queue %s, which goes, with its messages, when this program ends\n", s.program, queue.Name())
	} else if queue.Dynamic() == client.Permanent {
		fmt.Fprintf(os.Stderr, "%s: the model made the queue %s\n", s.program, queue.Name())
	}
	putErr := s.putLines(ctx, queue.PutAsync)
	if len(args.close) == 0 {
		return putErr
	}
	closing, cancel := withGrace(ctx)
	defer cancel()
	if err := queue.Close(closing, args.close...); err != nil {
		return cmp.Or(putErr, s.callFailed("MQCLOSE", err))
	}
	return putErr
}

func (s *sample) putLines(ctx context.Context, put putFunc) error {
	lines := s.untilEmpty(messageLines(os.Stdin, mq.MaxMessageBytes))
	result := pipeline{put: put, template: mq.Message{Format: mq.FormatString}}.run(ctx, lines)
	if result.err == nil {
		return nil
	}
	err := fmt.Errorf("%w\n%s", result.err, result.ofLines())
	if _, call := errors.AsType[mq.Reason](err); !call {
		return s.exit(1, err)
	}
	return s.callFailed("MQPUT", err)
}

// putArguments are amqsput's after QMGR.
type putArguments struct {
	open        mq.OpenOptions
	close       []client.CloseOption
	target      string // the queue manager
	dynamicName string // matters only to a model queue
}

// readPutArguments echoes and checks them.
func readPutArguments(extras []string) (args putArguments, err error) {
	labels := [...]string{"open options are ", "close options are ", "target queue manager is ", "dynamic queue name is "}
	given := [len(labels)]string{strconv.Itoa(int(mq.Output)), "0"}
	for i, text := range extras {
		given[i] = strings.TrimSpace(text)
		fmt.Println(labels[i] + printable(text))
	}
	open, err := strconv.ParseUint(given[0], 10, 32)
	closing, known := map[string][]client.CloseOption{"0": nil, "1": {client.Delete()}, "2": {client.DeletePurge()}}[given[1]]
	switch {
	case err != nil:
		return args, &mq.Error{Reason: mq.OptionsError, Detail: fmt.Sprintf("the open options %q are not a decimal number, such as 16 for output", given[0])}
	case !known:
		return args, &mq.Error{Reason: mq.OptionsError, Detail: fmt.Sprintf("the close options %q are not 0, 1 (delete) or 2 (delete and purge)", given[1])}
	}
	return putArguments{mq.OpenOptions(open), closing, given[2], given[3]}, nil
}

// untilEmpty ends at an empty line, as IBM's amqsput does. It says so unless a
// person typed that line, since the rest of a file would be dropped unnoticed.
func (s *sample) untilEmpty(lines iter.Seq2[[]byte, error]) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		number := 0
		for line, err := range lines {
			if number++; err == nil && len(line) == 0 {
				if !term.IsTerminal(int(os.Stdin.Fd())) {
					fmt.Fprintf(os.Stderr, "%s: line %d is empty, which ends the input; raftmq put and pub read past empty lines\n", s.program, number)
				}
				return
			}
			if !yield(line, err) {
				return
			}
		}
	}
}
