package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"raftmq/client"
)

const (
	serverVariable = "RAFTMQ_SERVER"
	defaultServer  = "127.0.0.1:1414"
	defaultTimeout = 30 * time.Second
	// noticeAfter is how long a command waits before it says what it waits for.
	noticeAfter = 2 * time.Second
)

// clientFlags say which cluster to use. The zero value means the defaults.
type clientFlags struct {
	server  string
	qmgr    string
	timeout time.Duration
}

// register adds --server, --qmgr and --timeout to a command.
func (o *clientFlags) register(cmd *cobra.Command) {
	o.registerServer(cmd)
	o.registerConnection(cmd)
}

func (o *clientFlags) registerConnection(cmd *cobra.Command) {
	cmd.Flags().StringVar(&o.qmgr, "qmgr", "", "queue manager's `name` (default: the cluster's first)")
	o.registerTimeout(cmd)
}

func (o *clientFlags) registerTimeout(cmd *cobra.Command) {
	cmd.Flags().DurationVar(&o.timeout, "timeout", defaultTimeout, "give up after this long without a leader")
}

func (o *clientFlags) registerServer(cmd *cobra.Command) {
	cmd.Flags().StringVar(&o.server, "server", "", "nodes to try, as `host:port,...` (default $"+serverVariable+", or "+defaultServer+")")
}

func (o *clientFlags) servers() string {
	return cmp.Or(o.server, os.Getenv(serverVariable), defaultServer)
}

func (o *clientFlags) addresses() []string {
	return strings.Fields(strings.ReplaceAll(o.servers(), ",", " "))
}

// patience is how long to go without a leader.
func (o *clientFlags) patience() (time.Duration, error) {
	if o.timeout < 0 {
		return 0, fmt.Errorf("--timeout %v is negative", o.timeout)
	}
	return cmp.Or(o.timeout, defaultTimeout), nil
}

// connect returns a connection under the application name app. Now and later,
// it says on stderr when it has waited 2 s for a leader, and fails its calls
// once it has waited for --timeout.
func (o *clientFlags) connect(ctx context.Context, app string) (*client.Conn, error) {
	timeout, err := o.patience()
	if err != nil {
		return nil, err
	}
	return client.Connect(ctx, o.servers(),
		client.WithQueueManager(o.qmgr),
		client.WithApplication(app),
		client.WithOutageLimit(timeout),
		client.WithWaitNotice(func(cause error) {
			fmt.Fprintf(os.Stderr, "%s: waiting up to %v for a leader: %v\n", app, timeout, cause)
		}),
	)
}
