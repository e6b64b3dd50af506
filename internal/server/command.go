package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/pprof"
	"strings"
	"syscall"

	"github.com/dustin/go-humanize"
	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"

	"raftmq/cluster"
)

// options are the command's flags.
type options struct {
	Config
	peers         []string
	logLevel      string
	cpuProfile    string
	exitWithStdin bool
}

// fromEnvironment lists the flags that a variable can set.
var fromEnvironment = []string{"name", "data", "listen", "peers", "qmgr", "mqsc", "tls", "peer-tls", "insecure", "http-host", "no-channels", "history", "min-free", "memory-limit", "log-level"}

func variableOf(flag string) string {
	return "RAFTMQ_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// Command returns the command that runs a node until SIGTERM or Ctrl-C. typed is
// what runs it, such as "raftmq serve".
func Command(typed string) *cobra.Command {
	var o options
	cmd := &cobra.Command{
		Use:   typed[strings.LastIndex(typed, " ")+1:],
		Short: "Run one node",
		Long: `Run one node until SIGTERM or Ctrl-C. Without --peers it is a cluster of one.
To form a larger one, give every node the same --peers; a node's own entry is its
peer port. To join one, list this node and a member, and run 'raftmq members add'.`,
		Example: fmt.Sprintf(`  %[1]s --data ./data
  %[1]s --name n1 --data ./n1 --listen 127.0.0.1:1414 \
      --peers n1=127.0.0.1:2414,n2=127.0.0.1:2415,n3=127.0.0.1:2416
  %[1]s --name n1 --data ./n1 --listen host1:1414 --tls certs/n1 \
      --peers n1=host1:2414,n2=host2:2414,n3=host3:2414`, typed),
		Args:          cobra.NoArgs,
		SilenceErrors: true,
		SilenceUsage:  true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := o.complete(cmd); err != nil {
				return err
			}
			return o.run(cmd)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&o.Name, "name", "n1", "this node's `name`")
	flags.StringVar(&o.DataDir, "data", "raftmq-data", "the data `folder`")
	flags.StringVar(&o.Listen, "listen", "127.0.0.1:1414", "the client port's `address`")
	flags.StringSliceVar(&o.peers, "peers", nil, "every node's peer port, as `name=host:port,...`")
	flags.StringSliceVar(&o.QueueManagers, "qmgr", nil, "the `names` of a new cluster's queue managers; the first is the default, and QM1 if none is given")
	flags.StringSliceVar(&o.MQSC, "mqsc", nil, "apply the script at this `path`, or a folder's *.mqsc, once for the cluster and again when it changes; may be repeated")
	flags.StringVar(&o.TLS, "tls", "", "this node's `folder` of certificates, as 'raftmq certs' makes it; both ports then take only TLS")
	flags.StringVar(&o.PeerTLS, "peer-tls", "", "another `folder` of certificates for the peer port")
	flags.BoolVar(&o.Insecure, "insecure", false, "allow plain text beyond loopback, where anyone is an administrator until there are users")
	flags.StringSliceVar(&o.HTTPHosts, "http-host", nil, "more host `names` by which HTTP clients may call a node that needs no login")
	flags.BoolVar(&o.NoChannels, "no-channels", false, "dial no other queue manager, so that a copy of a cluster cannot send its messages again")
	flags.Func("history", "the `limit` of the log that is kept: an age (30d), a size (50GiB) or forever (default 90d, or less while the disk is low)", func(text string) (err error) {
		if text == "" {
			return errors.New("it cannot be blank")
		}
		o.History, err = cluster.ParseHistory(text)
		return err
	})
	flags.Func("min-free", "refuse puts while the disk has less than this `size` free (default 256MiB, or a quarter of a small disk)", sizeInto(&o.MinFree, 1))
	flags.Func("memory-limit", "the `size` of memory to count on; puts are refused while half of it is held (default: the machine's, or the container's)", sizeInto(&o.MemoryLimit, leastMemory))
	flags.StringVar(&o.logLevel, "log-level", "info", "the `level` to log from: trace, debug, info, warn, error or off")
	flags.StringVar(&o.cpuProfile, "cpu-profile", "", "write a CPU profile to this `file`")
	flags.BoolVar(&o.exitWithStdin, "exit-with-stdin", false, "stop when stdin ends, and so never outlive the parent")
	flags.Lookup("cpu-profile").Hidden = true
	flags.Lookup("exit-with-stdin").Hidden = true
	for _, name := range fromEnvironment {
		flags.Lookup(name).Usage += " [$" + variableOf(name) + "]"
	}
	return cmd
}

// leastMemory leaves room beside the caches of a node that holds no message.
const leastMemory = 128 << 20

func sizeInto(size *int64, least int64) func(string) error {
	return func(text string) error {
		n, err := humanize.ParseBytes(text)
		if *size = int64(n); err != nil || *size <= 0 {
			return errors.New("give a size such as 512MiB or 2GiB")
		}
		if *size < least {
			return fmt.Errorf("the least is %s", humanize.IBytes(uint64(least)))
		}
		return nil
	}
}

// ParsePeer reads name=host:port.
func ParsePeer(text string) (cluster.Peer, error) {
	name, address, ok := strings.Cut(strings.TrimSpace(text), "=")
	if !ok {
		return cluster.Peer{}, fmt.Errorf("%q is not name=host:port", text)
	}
	return cluster.Peer{Name: name, Address: address}, nil
}

// complete fills in the Config from the environment and the flags' texts.
func (o *options) complete(cmd *cobra.Command) error {
	for _, name := range fromEnvironment {
		// An unset shell variable must not turn TLS off, or make a cluster of one.
		if flag := cmd.Flags().Lookup(name); flag.Changed && flag.Value.Type() != "func" && strings.Trim(flag.Value.String(), "[ ]") == "" {
			return fmt.Errorf("--%s cannot be blank", name)
		}
		if value := os.Getenv(variableOf(name)); value != "" && !cmd.Flags().Changed(name) {
			if err := cmd.Flags().Set(name, value); err != nil {
				return fmt.Errorf("%s: %w", variableOf(name), err)
			}
		}
	}
	for _, text := range o.peers {
		peer, err := ParsePeer(text)
		if err != nil {
			return fmt.Errorf("--peers: %w", err)
		}
		o.Peers = append(o.Peers, peer)
	}
	level := hclog.LevelFromString(o.logLevel)
	if level == hclog.NoLevel {
		return fmt.Errorf("--log-level is %q; give trace, debug, info, warn, error or off", o.logLevel)
	}
	o.Logger = hclog.New(&hclog.LoggerOptions{Name: o.Name, Level: level, Output: cmd.ErrOrStderr()})
	return nil
}

func (o *options) run(cmd *cobra.Command) error {
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	if o.exitWithStdin {
		go func() {
			_, _ = io.Copy(io.Discard, cmd.InOrStdin()) // an error is an end too
			stop()
		}()
	}
	if o.cpuProfile != "" {
		profile, err := os.Create(o.cpuProfile)
		if err != nil {
			return fmt.Errorf("--cpu-profile: %w", err)
		}
		defer profile.Close()
		if err := pprof.StartCPUProfile(profile); err != nil {
			return fmt.Errorf("--cpu-profile: %w", err)
		}
		defer pprof.StopCPUProfile()
	}

	s, err := Start(o.Config)
	if err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		o.Logger.Info("stopping")
	case err = <-s.Failed():
	}
	return errors.Join(err, s.Stop())
}
