package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"raftmq/internal/audit"
	"raftmq/projections"
)

const whenHelp = `WHEN is a log index, a local time such as "2026-03-01 14:30:00", an RFC 3339 time, or now.`

// markLag is how far a running node's committed mark may trail its answers. An
// audit of a directory waits that long first, so that it sees the command just before it.
const markLag = 100 * time.Millisecond

// progressPause spaces out the lines of progress in a file, where each stays.
const progressPause = 3 * time.Second

func auditCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "audit",
		Short: "Replay the log: who did what, where a message went, and the state at any moment",
		Long: `Replay the log, on a node (--server) or from a data directory or backup (--data).
A directory needs no quorum, and may belong to a running node or a stopped one.`,
		Example: `  raftmq audit trace --text PAY-2026-0042
  raftmq audit log --queue ORDERS --outcome refused
  raftmq audit at '2026-03-01 14:30:00' 'DISPLAY QLOCAL(ORDERS) CURDEPTH'
  raftmq audit requeue --text PAY-2026-0042 --dry-run
  raftmq audit verify --data ./n1`,
		Args: exactArgs(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return usageError(cmd, errors.New("give log, trace, at, requeue or verify"))
		},
	}
	cmd.AddCommand(auditLogCommand(), auditTraceCommand(), auditAtCommand(), auditRequeueCommand(), auditVerifyCommand())
	return cmd
}

// auditSource says whose log to read, and how to print the answer.
type auditSource struct {
	clientFlags
	messageOutput
	data string
	// writes means that --server is also where messages go, so it may stand beside --data.
	writes bool
	// textOnly means that there is no --json.
	textOnly bool

	cmd      *cobra.Command
	out      *bufio.Writer
	progress progressLine
}

// command gives cmd the flags of every audit, and a run that ends at Ctrl-C.
func (s *auditSource) command(run func(context.Context, []string) error, cmd *cobra.Command) *cobra.Command {
	s.cmd = cmd
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, stop := interruptible(cmd.Context())
		defer stop()
		s.out = bufio.NewWriterSize(os.Stdout, writeBytes)
		s.progress = progressLine{name: cmd.CommandPath(), terminal: term.IsTerminal(int(os.Stderr.Fd())), shown: time.Now()}
		err := run(ctx, args)
		s.progress.clear()
		return cmp.Or(err, s.out.Flush())
	}
	s.registerServer(cmd)
	flags := cmd.Flags()
	flags.StringVar(&s.data, "data", "", "read the history in this data or backup `folder`, not a node's")
	flags.Var(newTimeoutValue(&s.timeout, defaultTimeout), "timeout", "give up when no node has answered for this long")
	if !s.textOnly {
		flags.BoolVar(&s.json, "json", false, "print a JSON object a line")
	}
	if !s.writes {
		cmd.MarkFlagsMutuallyExclusive("data", "server")
	}
	return cmd
}

// print writes an item as JSON, or else as the text.
func (s *auditSource) print(item any, text func() string) error {
	if s.json {
		return jsonLines(s.out).Encode(item)
	}
	_, err := fmt.Fprintln(s.out, text())
	return err
}

// showProgress first writes out what has been found so far.
func (s *auditSource) showProgress(p audit.Progress) error {
	s.progress.clear()
	err := s.out.Flush()
	if p.Warning != "" {
		fmt.Fprintf(os.Stderr, "%s: %s\n", s.cmd.CommandPath(), printable(p.Warning))
	} else {
		s.progress.show("%v", p)
	}
	return err
}

// warnOfEnd says where a folder's history ends, if that is before the time asked for.
func warnOfEnd(ctx context.Context, cmd *cobra.Command, dir, when string) error {
	end, err := audit.EndBefore(ctx, dir, when)
	if end.Index != 0 {
		fmt.Fprintf(os.Stderr, "%s: the history in %s ends at entry %d, %s, which is before the time given; it has nothing that happened since\n",
			cmd.CommandPath(), dir, end.Index, auditTime(end.Time))
	}
	return err
}

// findNode needs no leader, but prefers a node that has one, and warns of one that may lag.
func (s *auditSource) findNode(ctx context.Context) (node view, err error) {
	err = persist(s.cmd, s.timeout, func() (err error) {
		if node, err = s.survey(ctx, min(s.timeout, noticeAfter), view.current); ctx.Err() != nil {
			return nil
		}
		return err
	})
	if err = cmp.Or(context.Cause(ctx), err); err == nil && !node.current() {
		fmt.Fprintf(os.Stderr, "%s: the cluster has no leader or is not in sync, so %s may lack the latest entries\n", s.cmd.CommandPath(), node.address)
	}
	return node, err
}

// askAudit asks the folder by one of audit.Source's methods, or a node by the call of that name.
func askAudit[Options, Item any](ctx context.Context, s *auditSource, name string,
	ask func(audit.Source, context.Context, Options, func(Item) error) error, options Options, each func(Item) error,
) (err error) {
	take := func(item Item) error {
		s.progress.clear()
		return each(item)
	}
	if s.data != "" {
		time.Sleep(markLag)
		err = ask(audit.Source{Dir: s.data, Progress: s.showProgress}, ctx, options, take)
	} else {
		var node view
		if node, err = s.findNode(ctx); err == nil {
			err = s.call(ctx, node.address, name, options, audit.Receiver(s.showProgress, take))
		}
	}
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return nil
}

// progressLine is progress on stderr: one line that a terminal overwrites, and
// otherwise a line every few seconds.
type progressLine struct {
	name     string
	terminal bool

	mu      sync.Mutex
	shown   time.Time
	visible bool
}

func (p *progressLine) show(format string, args ...any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch text := p.name + ": " + fmt.Sprintf(format, args...); {
	case p.terminal:
		fmt.Fprint(os.Stderr, "\r", text, "\x1b[K")
		p.visible = true
	case time.Since(p.shown) >= progressPause:
		fmt.Fprintln(os.Stderr, text)
		p.shown = time.Now()
	}
}

func (p *progressLine) clear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.visible {
		fmt.Fprint(os.Stderr, "\r\x1b[K")
		p.visible = false
	}
}

func auditTime(t time.Time) string { return t.Local().Format(projections.TimeLayout) }
