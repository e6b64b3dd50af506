package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"raftmq/client"
	"raftmq/internal/attr"
	"raftmq/mq"
)

// maxUnansweredPuts bounds how far an import sends beyond a refused put.
const maxUnansweredPuts = 1024

type importOptions struct {
	clientFlags
	file, resume           string
	batch                  int
	newContext, unfinished bool
}

func importCommand() *cobra.Command {
	var o importOptions
	cmd := &cobra.Command{
		Use:   "import QUEUE",
		Short: "Put the messages of a file that export wrote",
		Long: `Put the messages of a file that export wrote, in order, with their descriptors and
properties. Nothing is put until the whole file has been checked.

As many as MAXUMSGS allows go in one unit of work: all or none. An import that
stops part of the way says where, and how to go on with no duplicate.`,
		Example: `  raftmq import ORDERS -f orders.jsonl
  gunzip < orders.jsonl.gz | raftmq import ORDERS --new-context`,
		Args: exactArgs("QUEUE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("batch") && o.batch < 1 {
				return fmt.Errorf("--batch must be at least 1, not %d", o.batch)
			}
			return o.run(cmd, args[0])
		},
	}
	o.register(cmd)
	flags := cmd.Flags()
	flags.StringVarP(&o.file, "file", "f", "-", "read this `path`; - is stdin")
	flags.IntVar(&o.batch, "batch", 0, "commit after this many messages (default: MAXUMSGS)")
	flags.StringVar(&o.resume, "resume", "", "go on with the import that printed this `token`")
	flags.BoolVar(&o.newContext, "new-context", false, "put as this user and now, with no dead-letter header; needs no SETALL authority")
	flags.BoolVar(&o.unfinished, "unfinished", false, "take the whole lines of a file that was cut short")
	return cmd
}

// importPlace is how far an import has come. It also keys the next commit, so a
// commit whose outcome was unknown can be made again.
type importPlace struct {
	input       string // a digest of the file and the queue's name
	run         string
	batch, done int
}

func (p importPlace) String() string {
	return fmt.Sprintf("%s-%s-%d-%d", p.input, p.run, p.batch, p.done)
}

func parsePlace(token string, file importFile) (p importPlace, err error) {
	_, err = fmt.Sscanf(strings.ReplaceAll(token, "-", " "), "%s %s %d %d", &p.input, &p.run, &p.batch, &p.done)
	switch {
	case err != nil || p.String() != token || p.batch < 1 || p.input == file.digest && p.done > file.messages:
		return p, fmt.Errorf("--resume %.64q is not a token that import printed", token)
	case p.input != file.digest:
		return p, errors.New("the token of --resume is for another file or queue")
	}
	return p, nil
}

// importFile is what the check of a file has found.
type importFile struct {
	digest              string
	messages, inTransit int
}

func (o *importOptions) check(input io.Reader, queue string) (file importFile, err error) {
	digest := sha256.New()
	fmt.Fprintln(digest, queue)
	file.messages, err = readExport(io.TeeReader(input, digest), func(_ int, m *mq.Message) error {
		if m.Transmission != nil {
			file.inTransit++
		}
		return nil
	})
	file.digest = fmt.Sprintf("%.4x", digest.Sum(nil))
	switch cut := errors.Is(err, errCutShort); {
	case err == nil || cut && o.unfinished:
		return file, nil
	case cut:
		return file, fmt.Errorf("%w\nNothing was imported. --unfinished takes its whole messages, which number %d", err, file.messages)
	}
	return file, fmt.Errorf("%s\nNothing was imported", printable(err.Error()))
}

// open returns the input in a form that can be read twice.
func (o *importOptions) open() (_ io.ReadSeeker, done func(), err error) {
	source := os.Stdin
	if o.file != "-" {
		if source, err = os.Open(o.file); err != nil {
			return nil, nil, err
		}
		if info, err := source.Stat(); err == nil && info.Mode().IsRegular() {
			return source, func() { source.Close() }, nil
		}
		defer source.Close()
	}
	spool, err := os.CreateTemp("", "raftmq-import-")
	if err != nil {
		return nil, nil, err
	}
	os.Remove(spool.Name()) // where an open file can be, so that a kill leaves no copy
	done = func() { spool.Close(); os.Remove(spool.Name()) }
	size, err := io.Copy(spool, source)
	if err != nil {
		done()
		return nil, nil, err
	}
	return io.NewSectionReader(spool, 0, size), done, nil
}

func (o *importOptions) run(cmd *cobra.Command, name string) error {
	input, done, err := o.open()
	if err != nil {
		return err
	}
	defer done()
	file, err := o.check(input, name)
	if err != nil {
		return err
	}
	if _, err := input.Seek(0, io.SeekStart); err != nil {
		return err
	}
	ctx, stop := interruptible(cmd.Context())
	defer stop()
	load := importer{total: file.messages, resumed: o.resume != ""}
	if load.conn, err = o.connect(ctx, cmd.CommandPath()); err != nil {
		return err
	}
	defer load.conn.Close() // which backs out a unit of work that was left open
	if load.queue, err = o.openQueue(ctx, load.conn, name); err != nil {
		return err
	}
	if load.place, err = o.firstPlace(ctx, load.conn, file); err != nil {
		return err
	}
	if load.total > load.place.batch && o.resume == "" {
		fmt.Fprintf(os.Stderr, "Importing %d messages in batches of %d. If this is killed, go on with --resume %v\n", load.total, load.place.batch, load.place)
	}
	if err := load.run(ctx, input); err != nil {
		return load.explain(cmp.Or(context.Cause(ctx), err))
	}
	if file.inTransit > 0 {
		fmt.Fprintf(os.Stderr, "Transmission headers dropped: %d\n", file.inTransit)
	}
	if _, err := fmt.Printf("Messages imported: %d\n", load.total); err != nil {
		return fmt.Errorf("%w\nMessages imported: %d", err, load.total)
	}
	return nil
}

func (o *importOptions) openQueue(ctx context.Context, conn *client.Conn, name string) (*client.Queue, error) {
	options := mq.Output | mq.StopAtRefusal
	if !o.newContext {
		options |= mq.SetAllContext
	}
	queue, err := conn.Open(ctx, name, options)
	switch {
	case errors.Is(err, mq.NotAuthorized) && !o.newContext:
		return nil, fmt.Errorf("%w\nKeeping each message's user, put time and dead-letter header needs SETALL; --new-context needs only PUT", err)
	case err != nil:
		return nil, err
	}
	return queue, refuseModel(ctx, name, queue)
}

func (o *importOptions) firstPlace(ctx context.Context, conn *client.Conn, file importFile) (importPlace, error) {
	if o.resume != "" {
		return parsePlace(o.resume, file) // with its own batch, on which the keys depend
	}
	const runLength = 12
	return importPlace{input: file.digest, run: rand.Text()[:runLength], batch: cmp.Or(o.batch, maxUncommitted(ctx, conn))}, nil
}

// maxUncommitted returns MAXUMSGS, or its default to a user who may not see it.
func maxUncommitted(ctx context.Context, conn *client.Conn) int {
	if result, err := conn.MQSC(ctx, "DISPLAY QMGR MAXUMSGS"); err == nil && len(result.Objects) == 1 {
		if limit, err := strconv.Atoi(result.Objects[0].Get("MAXUMSGS")); err == nil {
			return limit
		}
	}
	return int(attr.QMgr.Attr(attr.MaxUncommitted).Default.Int)
}

// importer puts messages in batches, each a unit of work.
type importer struct {
	conn  *client.Conn
	queue *client.Queue
	total int
	place importPlace
	// resumed means that an earlier run may have come further than place says.
	resumed bool

	tx         *client.Tx
	unanswered []importedPut
	inDoubt    bool // the last commit may have taken effect
}

type importedPut struct {
	line int
	*client.PendingPut
}

func (im *importer) run(ctx context.Context, input io.Reader) error {
	read := 0
	_, err := readExport(input, func(line int, m *mq.Message) error {
		if read++; read <= im.place.done || read > im.total {
			return nil
		}
		if im.tx == nil {
			im.tx = im.conn.Begin()
		}
		im.unanswered = append(im.unanswered, importedPut{line, im.tx.PutAsync(ctx, im.queue, m)})
		if read == im.batchEnd() {
			return im.commit(ctx)
		}
		return im.await(ctx, maxUnansweredPuts)
	})
	switch {
	case im.place.done == im.total:
		return nil
	case err == nil:
		return errors.New("the file has changed since it was checked")
	}
	return err
}

func (im *importer) batchEnd() int {
	return im.place.done + min(im.place.batch, im.total-im.place.done)
}

// await waits for puts until no more than most are unanswered.
func (im *importer) await(ctx context.Context, most int) error {
	for ; len(im.unanswered) > most; im.unanswered = im.unanswered[1:] {
		if _, err := im.unanswered[0].Wait(ctx); err != nil {
			return fmt.Errorf("line %d: %w", im.unanswered[0].line, err)
		}
	}
	return nil
}

func (im *importer) commit(ctx context.Context) error {
	if err := im.await(ctx, 0); err != nil {
		return err
	}
	answering, cancel := withGrace(ctx)
	defer cancel()
	if err := im.tx.Commit(answering, client.IdempotencyKey("import/"+im.place.String())); err != nil {
		im.inDoubt = errors.Is(err, mq.CallInterrupted)
		return err
	}
	im.tx, im.place.done = nil, im.batchEnd()
	return nil
}

func (im *importer) explain(err error) error {
	account := fmt.Sprintf("Messages imported: the first %d of %d", im.place.done, im.total)
	switch {
	case im.inDoubt:
		account += fmt.Sprintf(", and perhaps the next %d", im.batchEnd()-im.place.done)
	case im.resumed:
		account += ", and any more that the earlier run put"
	case im.place.done == 0:
		return fmt.Errorf("%w\nNothing was imported", err)
	}
	return fmt.Errorf("%w\n%s. To go on with no duplicate, run this again with --resume %v", err, account, im.place)
}
