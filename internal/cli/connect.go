package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"raftmq/client"
)

const (
	defaultTimeout = 30 * time.Second
	// noticeAfter is how long a command waits before it says what it waits for.
	noticeAfter = 2 * time.Second
)

// clientFlags say which cluster to use, and as whom.
type clientFlags struct {
	loginFlags
	server  string
	qmgr    string
	timeout time.Duration
	// target reads the settings once, for all copies, since it may ask for a password.
	target func() (target, error)
}

// register adds --server, the login's flags, --qmgr and --timeout to a command.
func (o *clientFlags) register(cmd *cobra.Command) {
	o.registerServer(cmd)
	o.registerConnection(cmd)
}

func (o *clientFlags) registerConnection(cmd *cobra.Command) {
	cmd.Flags().StringVar(&o.qmgr, "qmgr", "", "queue manager's `name` (default: the cluster's first)")
	o.registerTimeout(cmd)
}

func (o *clientFlags) registerTimeout(cmd *cobra.Command) {
	cmd.Flags().Var(newTimeoutValue(&o.timeout, defaultTimeout), "timeout", "give up after this long without a leader")
}

func (o *clientFlags) registerServer(cmd *cobra.Command) {
	cmd.Flags().StringVar(&o.server, "server", "", "nodes to try, as `host:port,...`, or unix:DATA for a node's admin socket (default $"+
		serverVariable+", $"+ibmServerVariable+" or "+defaultServer+")")
	o.registerLogin(cmd)
}

func (o *clientFlags) registerLogin(cmd *cobra.Command) {
	flags, short := cmd.Flags(), ""
	if cmd.Name() == "runmqsc" {
		short = "u"
	}
	flags.StringVarP(&o.user, "user", short, "", "log in by this `name` (default $"+userVariable+", or the system's)")
	flags.StringVar(&o.passwordFile, "password-file", "", "log in with the password in this `file`; - asks, or reads a line of stdin (default $"+
		passwordFileVariable+", or the password in $"+passwordVariable+")")
	flags.StringVar(&o.tls, "tls", "", "use TLS, with ca.crt and any tls.crt and tls.key in this `folder` (default $"+tlsVariable+")")
	flags.StringVar(&o.channel, "channel", "", "connect through the SVRCONN of this `name` (default $"+channelVariable+")")
	flags.BoolVar(&o.insecure, "insecure", false, "let a password leave this host without TLS (default $"+insecureVariable+")")
	o.target = sync.OnceValues(func() (target, error) {
		t, err := o.readTarget()
		if err != nil {
			return t, settingError{err}
		}
		return t, nil
	})
}

// lists reports whether the address is among those that the user gave.
func (o *clientFlags) lists(address string) bool {
	t, err := o.target()
	return err == nil && slices.Contains(t.addresses, address)
}

// call sends one request to one node, outside any connection.
func (o *clientFlags) call(ctx context.Context, address, name string, args any, each func(json.RawMessage) error) error {
	t, err := o.target()
	if err != nil {
		return err
	}
	return t.Call(ctx, address, name, args, each)
}

// patience is how long to go without a leader.
func (o *clientFlags) patience() time.Duration { return cmp.Or(o.timeout, defaultTimeout) }

// connect returns a connection under the application name app. Now and later,
// it says on stderr when it has waited 2 s for a leader, and fails its calls
// once it has waited for --timeout.
func (o *clientFlags) connect(ctx context.Context, app string) (*client.Conn, error) {
	t, err := o.target()
	if err != nil {
		return nil, err
	}
	return o.connectTo(ctx, t, app)
}

func (o *clientFlags) connectTo(ctx context.Context, t target, app string) (*client.Conn, error) {
	timeout := o.patience()
	opts := []client.ConnectOption{
		client.WithUser(t.Login.User),
		client.WithPassword(t.Login.Password),
		client.WithChannel(t.Login.Channel),
		client.WithTLS(t.TLS),
		client.WithQueueManager(o.qmgr),
		client.WithApplication(app),
		client.WithOutageLimit(timeout),
		client.WithWaitNotice(func(cause error) {
			fmt.Fprintf(os.Stderr, "%s: waiting up to %v for a leader: %v\n", app, timeout, cause)
		}),
	}
	if t.Insecure {
		opts = append(opts, client.WithInsecure())
	}
	return client.Connect(ctx, strings.Join(t.addresses, ","), opts...)
}
