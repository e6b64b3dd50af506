package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"raftmq/cluster"
	"raftmq/commands"
	"raftmq/internal/pki"
)

const (
	// caFolder is the CA's, beside the folders of the nodes and users.
	caFolder = "ca"
	day      = 24 * time.Hour
	// maxCertificateDays is the life of the CA.
	maxCertificateDays = 3650
	// maxOrganisationBytes keeps the CA's common name within the 64 that X.509 allows.
	maxOrganisationBytes = 60
)

func certsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "certs",
		Short: "Make certificates for nodes and users",
		Long: `Make a CA, and folders for 'serve --tls' and for a client's --tls. It needs no
running node, and never overwrites anything.`,
		Example: `  raftmq certs init certs n1=host1 n2=host2 n3=host3
  raftmq certs user certs alice`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return usageError(cmd, errors.New("init, node or user is missing"))
		},
	}
	cmd.AddCommand(certsInitCommand(), certsNodeCommand(), certsUserCommand())
	return cmd
}

// holder is a node, which has hosts, or a user.
type holder struct {
	name  string
	hosts []string
	dir   string
}

func parseNodeHolder(root, text string) (holder, error) {
	name, hosts, ok := strings.Cut(text, "=")
	if !ok {
		return holder{}, fmt.Errorf("%q is not NAME=HOST[,HOST...]", text)
	}
	h := holder{name: name, hosts: strings.Split(hosts, ","), dir: filepath.Join(root, name)}
	err := cluster.CheckPeers(name, nil)
	for _, host := range h.hosts {
		err = cmp.Or(err, pki.CheckHost(host))
	}
	return h, err
}

// parseUserHolder leaves dir blank for a name that cannot be a folder's.
func parseUserHolder(root, name string) (holder, error) {
	h := holder{name: name}
	if refusal := commands.CheckUserName("user", name); refusal != nil {
		return h, errors.New(refusal.Text)
	}
	if filepath.IsLocal(name) && filepath.Base(name) == name && name != "." {
		h.dir = filepath.Join(root, name)
	}
	return h, nil
}

// certsFlags are those of every subcommand.
type certsFlags struct{ days int }

func (o *certsFlags) register(cmd *cobra.Command) {
	cmd.Flags().IntVar(&o.days, "days", int(pki.DefaultLife/day), "the `number` of days that a certificate lasts")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if o.days < 1 || o.days > maxCertificateDays {
			return fmt.Errorf("--days is %d; give 1 to %d", o.days, maxCertificateDays)
		}
		return nil
	}
}

func (o *certsFlags) issue(ca *pki.Authority, h holder) (err error) {
	ca.Life = time.Duration(o.days) * day
	what := "user " + h.name
	if h.hosts == nil {
		err = ca.IssueUser(h.dir, h.name)
	} else {
		what, err = "node "+h.name+" at "+strings.Join(h.hosts, ", "), ca.IssueNode(h.dir, h.name, h.hosts...)
	}
	if err == nil {
		_, err = fmt.Printf("%s: %s\n", h.dir, what)
	}
	return err
}

func certsInitCommand() *cobra.Command {
	var o certsFlags
	var organisation, admin string
	cmd := &cobra.Command{
		Use:   "init DIR NAME=HOST[,HOST...]...",
		Short: "Make a CA, and folders for the nodes and a first administrator",
		Long: `Make DIR/ca, a folder DIR/NAME for each node, and one for the first administrator.
A node's hosts are the names and IP addresses at which clients reach it; loopback
is always among them.`,
		Example: "  raftmq certs init certs n1=host1 n2=host2 n3=host3,10.0.0.3",
		Args: func(cmd *cobra.Command, args []string) error {
			return argsAndOptional(len(args), "DIR", "NAME=HOST")(cmd, args)
		},
		RunE: func(_ *cobra.Command, args []string) error {
			return o.initialise(args[0], args[1:], organisation, admin)
		},
	}
	cmd.Flags().StringVar(&admin, "admin", "admin", "the first administrator's `name`")
	cmd.Flags().StringVar(&organisation, "org", "", "the `name` that is every certificate's O; a CA that replaces another needs the same (default: a random one)")
	o.register(cmd)
	return cmd
}

func (o *certsFlags) initialise(root string, nodes []string, organisation, admin string) error {
	if len(organisation) > maxOrganisationBytes {
		return fmt.Errorf("--org has %d bytes, and the limit is %d", len(organisation), maxOrganisationBytes)
	}
	holders, err := firstHolders(root, nodes, admin)
	if err != nil {
		return err
	}
	caDir := filepath.Join(root, caFolder)
	ca, err := pki.NewAuthority(caDir, organisation, admin)
	if err != nil {
		return err
	}
	fmt.Printf("%s: the CA, %s\n", caDir, ca.Subject())
	for _, h := range holders {
		if err := o.issue(ca, h); err != nil {
			return err
		}
	}
	fmt.Fprintf(os.Stderr, `Copy each node's folder to its machine, and give it to 'raftmq serve --tls'.
The first client with '--tls %s' becomes the administrator.
Keep %s safe, and off the nodes: its key can make any user's certificate.
`, holders[len(holders)-1].dir, caDir)
	return nil
}

// firstHolders finds every mistake before anything is written. The administrator is last.
func firstHolders(root string, nodes []string, admin string) ([]holder, error) {
	var holders []holder
	for _, text := range nodes {
		h, err := parseNodeHolder(root, text)
		if err != nil {
			return nil, err
		}
		holders = append(holders, h)
	}
	first, err := parseUserHolder(root, admin)
	if err != nil {
		return nil, fmt.Errorf("--admin: %w", err)
	} else if first.dir == "" {
		return nil, fmt.Errorf("--admin: %q cannot name a folder", admin)
	}
	holders = append(holders, first)
	for i, h := range holders {
		if h.name == caFolder || slices.ContainsFunc(holders[:i], func(other holder) bool { return other.name == h.name }) {
			return nil, fmt.Errorf("%s is wanted twice: the CA, each node and the administrator need names of their own", h.dir)
		}
		if _, err := os.Lstat(h.dir); err == nil {
			return nil, fmt.Errorf("%s exists already, and keys are never overwritten", h.dir)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return holders, nil
}

func certsNodeCommand() *cobra.Command {
	cmd := certsIssueCommand("node", "NAME=HOST[,HOST...]", parseNodeHolder)
	cmd.Short = "Make the folder of a further node, or renew one"
	cmd.Example = `  raftmq certs node certs n4=host4
  raftmq certs node certs n1=host1 --out renewed`
	return cmd
}

func certsUserCommand() *cobra.Command {
	cmd := certsIssueCommand("user", "NAME", parseUserHolder)
	cmd.Short = "Make the folder with which a user logs in"
	cmd.Example = "  raftmq certs user certs alice"
	return cmd
}

func certsIssueCommand(verb, argument string, parse func(root, text string) (holder, error)) *cobra.Command {
	var o certsFlags
	var out string
	cmd := &cobra.Command{
		Use:  verb + " DIR " + argument,
		Args: exactArgs("DIR", argument),
		RunE: func(_ *cobra.Command, args []string) error {
			h, err := parse(args[0], args[1])
			if err != nil {
				return err
			}
			if h.dir = cmp.Or(out, h.dir); h.dir == "" {
				return fmt.Errorf("%q cannot name a folder; give --out", h.name)
			}
			ca, err := pki.OpenAuthority(filepath.Join(args[0], caFolder))
			if err != nil {
				return fmt.Errorf("%w; DIR is the one that was given to 'raftmq certs init'", err)
			}
			return o.issue(ca, h)
		},
	}
	cmd.Flags().StringVar(&out, "out", "", "the new `folder` (default DIR/NAME)")
	o.register(cmd)
	return cmd
}
