package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"raftmq/client"
	"raftmq/internal/seam"
	"raftmq/mq"
)

// maxUnsynced is how many messages, and maxUnsyncedBytes how much of their
// bodies, an export holds before it syncs and removes them.
const (
	maxUnsynced      = 1024
	maxUnsyncedBytes = 16 << 20
)

type exportOptions struct {
	clientFlags
	selection
	file   string
	remove bool
}

func exportCommand() *cobra.Command {
	var o exportOptions
	cmd := &cobra.Command{
		Use:   "export QUEUE",
		Short: "Write a queue's messages to a file that import reads",
		Long: `Write a queue's messages, in order, with their descriptors and properties, as JSON
lines that import reads.

They stay on the queue. With --remove, each leaves it once it is synced in the file.`,
		Example: `  raftmq export ORDERS -f orders.jsonl
  raftmq export ORDERS.BACKOUT -f poison.jsonl --remove
  raftmq export ORDERS | raftmq import ORDERS --server other:1414`,
		Args: exactArgs("QUEUE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if o.remove && o.file == "-" {
				return usageError(cmd, errors.New("--remove needs --file, since a message is removed only once it is on disk"))
			}
			if err := checkCount(cmd, o.count); err != nil {
				return err
			}
			return o.run(cmd, args[0])
		},
	}
	o.register(cmd)
	o.registerSelection(cmd)
	cmd.Flags().StringVarP(&o.file, "file", "f", "-", "write a new file at this `path`; - is stdout")
	cmd.Flags().BoolVar(&o.remove, "remove", false, "take the messages off the queue")
	return cmd
}

func (o *exportOptions) run(cmd *cobra.Command, name string) error {
	ctx, stop := interruptible(cmd.Context())
	defer stop()
	surviveClosedPipe()
	conn, err := o.connect(ctx, cmd.CommandPath())
	if err != nil {
		return err
	}
	defer conn.Close() // removals have been flushed by then
	access, export := mq.Browse, o.copy
	if o.remove {
		access, export = mq.Input, o.take
	}
	queue, err := conn.Open(ctx, name, access)
	if err != nil {
		return err
	}
	out := &exportFile{file: os.Stdout}
	if o.file != "-" {
		// The file that is there may hold the only copy of its messages.
		if out.file, err = os.OpenFile(o.file, os.O_WRONLY|os.O_CREATE|os.O_EXCL|os.O_APPEND, 0o600); errors.Is(err, fs.ErrExist) {
			return fmt.Errorf("%s exists, and export replaces no file", o.file)
		} else if err != nil {
			return err
		}
		defer out.file.Close() // it has been synced
		if err := seam.SyncDir(filepath.Dir(o.file)); err != nil {
			return err
		}
	}
	out.buffer = bufio.NewWriterSize(out.file, writeBytes)
	if err := cmp.Or(out.write(exportHeading{exportVersion, queue.Name(), conn.QueueManager()}), out.sync()); err != nil {
		return err
	}
	count, err := export(ctx, conn, queue, out)
	if err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "Messages exported: %d\n", count)
	return o.shortfall(queue.Name(), count)
}

// copy leaves out the end line if it is stopped, so that import refuses the file.
func (o *exportOptions) copy(ctx context.Context, _ *client.Conn, queue *client.Queue, out *exportFile) (int, error) {
	var damage error
	count, damaged := 0, 0
	for message, err := range queue.Browse(ctx, o.options()...) {
		if errors.Is(err, mq.ObjectDamaged) {
			damage, damaged = err, damaged+1
			continue
		}
		if err == nil {
			err = out.write(exportMessage(message))
		}
		if err != nil {
			return count, fmt.Errorf("%w\nThe export is not complete. Nothing was removed", cmp.Or(context.Cause(ctx), err))
		}
		count++
	}
	if err := out.end(count); err != nil || damage == nil {
		return count, err
	}
	return count, fmt.Errorf("%w\nMessages exported: %d. Left out because they cannot be read: %d", damage, count, damaged)
}

// take ends the file however it is stopped, since that holds what was removed.
func (o *exportOptions) take(ctx context.Context, conn *client.Conn, queue *client.Queue, out *exportFile) (int, error) {
	var (
		held             []*client.Delivery
		count, heldBytes int
		getErr, writeErr error
	)
	settle := func() {
		if writeErr == nil {
			writeErr = out.sync()
		}
		if writeErr != nil {
			return
		}
		for _, delivery := range held {
			delivery.Ack()
		}
		count, held, heldBytes = count+len(held), nil, 0
	}
	for delivery, err := range queue.Consume(ctx, append(o.options(), client.Wait(0), client.Prefetch(maxUnsynced))...) {
		if err != nil {
			getErr = cmp.Or(context.Cause(ctx), err)
			break
		}
		held, heldBytes = append(held, delivery), heldBytes+len(delivery.Body)
		writeErr = out.write(exportMessage(delivery.Message))
		if delivery.Buffered() == 0 || len(held) == maxUnsynced || heldBytes >= maxUnsyncedBytes {
			settle()
		}
		if writeErr != nil {
			break
		}
	}
	var endErr error
	if settle(); writeErr != nil {
		for _, delivery := range held {
			delivery.Return()
		}
		out.buffer.Reset(out.file)
		endErr = out.file.Truncate(out.synced)
	}
	if endErr == nil {
		endErr = out.end(count)
	}

	settling, cancel := withGrace(ctx)
	defer cancel()
	flushErr := conn.Flush(settling)
	account := fmt.Sprintf("Messages in %s and removed: %d. The rest are still on the queue", o.file, count)
	if flushErr != nil {
		account = fmt.Sprintf("Messages in %s: %d. The last of them may also still be on the queue", o.file, count)
	}
	if endErr != nil {
		account += ". The file has no end line, so import it with --unfinished"
	}
	if err := cmp.Or(getErr, writeErr, endErr, flushErr); err != nil {
		return count, fmt.Errorf("%w\n%s", err, account)
	}
	return count, nil
}

// exportFile writes the lines of an export.
type exportFile struct {
	file   *os.File
	buffer *bufio.Writer
	synced int64 // bytes
}

func (f *exportFile) write(line any) error { return jsonLines(f.buffer).Encode(line) }

func (f *exportFile) end(count int) error { return cmp.Or(f.write(exportEnd{&count}), f.sync()) }

func (f *exportFile) sync() error {
	if err := f.buffer.Flush(); err != nil || f.file == os.Stdout {
		return err
	}
	size, err := f.file.Seek(0, io.SeekEnd)
	if err = cmp.Or(err, f.file.Sync()); err == nil {
		f.synced = size
	}
	return err
}
