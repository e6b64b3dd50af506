package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"raftmq/mq"
)

type moveOptions struct {
	clientFlags
	selection
	back, json bool
}

func moveCommand() *cobra.Command {
	var o moveOptions
	cmd := &cobra.Command{
		Use:   "move FROM [TO]",
		Short: "Move messages to another queue, or back to where they were bound",
		Long: `Move messages to another queue or, with --back, each to the queue that its
dead-letter header names. A message keeps its ids, context and expiry, and loses
that header and its BackoutCount.

Messages go in batches, each all or nothing, so none is lost or repeated. A refusal
stops the move, and leaves its whole batch on FROM.`,
		Example: `  raftmq move ORDERS.BACKOUT ORDERS
  raftmq move SYSTEM.DEAD.LETTER.QUEUE --back --count 10
  raftmq move ORDERS ORDERS.LARGE --selector 'amount > 1000'`,
		Args: argsAndOptional(1, "FROM"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if o.back == (len(args) == 2) {
				return usageError(cmd, errors.New("give either TO or --back"))
			}
			if err := checkCount(cmd, o.count); err != nil {
				return err
			}
			return o.run(cmd, args[0], optionalArg(args, 1))
		},
	}
	o.register(cmd)
	o.registerSelection(cmd)
	cmd.Flags().BoolVar(&o.back, "back", false, "send each message where its dead-letter header says it was bound")
	cmd.Flags().BoolVar(&o.json, "json", false, `print the count as {"moved":N}`)
	return cmd
}

func (o *moveOptions) run(cmd *cobra.Command, from, to string) error {
	ctx, stop := interruptible(cmd.Context())
	defer stop()
	conn, err := o.connect(ctx, cmd.CommandPath())
	if err != nil {
		return err
	}
	defer conn.Close() // each batch has been answered or reported by then
	var moved int
	if o.back {
		moved, err = conn.MoveBack(ctx, from, o.options()...)
	} else {
		moved, err = conn.Move(ctx, from, to, o.options()...)
	}

	var outputErr error
	if o.json {
		outputErr = jsonLines(os.Stdout).Encode(map[string]int{"moved": moved})
	} else {
		_, outputErr = fmt.Printf("Messages moved: %d\n", moved)
	}
	if outputErr != nil {
		outputErr = fmt.Errorf("%w\nMessages moved: %d", outputErr, moved)
	}
	switch {
	case errors.Is(err, mq.CallInterrupted):
		return fmt.Errorf("%w\nOne more batch may have been moved. Each message is in exactly one place", err)
	case errors.Is(err, mq.QueueFull):
		return fmt.Errorf("%w\nThe whole of that batch is still on %s; --count moves as many as there is room for", err, from)
	}
	return cmp.Or(err, o.shortfall(from, moved), outputErr)
}
