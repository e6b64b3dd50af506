package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"raftmq/client"
	"raftmq/commands"
	"raftmq/mq"
)

const newPasswordHelp = `The new password is asked for twice, with no echo. If stdin is no terminal it is the first
line there, or else of --new-password-file. --user and --password-file are your own login.`

func userCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "user",
		Short: "Add, change, remove and list the cluster's users",
		Example: `  raftmq user add alice --admin
  raftmq user add billing --group payments --new-password-file billing.txt
  raftmq user list`,
		Args: exactArgs(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return usageError(cmd, errors.New("give add, passwd, groups, remove or list"))
		},
	}
	cmd.AddCommand(userAddCommand(), userPasswdCommand(), userGroupsCommand(), userRemoveCommand(), userListCommand())
	return cmd
}

// userChange is a subcommand that changes one user.
type userChange struct {
	clientFlags
	newPasswordFile string
	noPassword      bool
	groups          []string
	admin           bool
}

// command completes cmd, which takes the user's name. run gets a connection.
func (o *userChange) command(cmd *cobra.Command, done string, run func(context.Context, *client.Conn, string) error) *cobra.Command {
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) > 1 { // not repeated, since it may be a password
			return usageError(cmd, errors.New("give only NAME; a password is never an argument, where others could see it"))
		}
		return exactArgs("NAME")(cmd, args)
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if refusal := commands.CheckUserName("user", args[0]); refusal != nil {
			return refusal.Err()
		}
		conn, err := o.connect(cmd.Context(), cmd.CommandPath())
		if err != nil {
			return err
		}
		defer conn.Close() // the change has been answered or reported by then, and may itself end the connection
		if err := run(cmd.Context(), conn, args[0]); err != nil {
			return err
		}
		fmt.Fprintf(os.Stderr, "User %s %s.\n", args[0], done)
		return nil
	}
	o.register(cmd)
	return cmd
}

func (o *userChange) registerPassword(cmd *cobra.Command) {
	cmd.Flags().StringVar(&o.newPasswordFile, "new-password-file", "", "take the new password from the first line of this `file`")
	cmd.Flags().BoolVar(&o.noPassword, "no-password", false, "have no password, so that only a certificate logs in")
	cmd.MarkFlagsMutuallyExclusive("new-password-file", "no-password")
}

func (o *userChange) registerGroups(cmd *cobra.Command) {
	cmd.Flags().StringSliceVar(&o.groups, "group", nil, "be in the group of this `name`; it may be repeated")
	cmd.Flags().BoolVar(&o.admin, "admin", false, "be in the group "+client.AdminGroup+", which may do everything")
}

func (o *userChange) allGroups() []string {
	groups := slices.Clone(o.groups)
	if o.admin {
		groups = append(groups, client.AdminGroup)
	}
	slices.Sort(groups)
	return slices.Compact(groups)
}

func (o *userChange) newPassword(ctx context.Context, name string) (client.UserOption, error) {
	if o.noPassword {
		return client.NoPassword(), nil
	}
	path := cmp.Or(o.newPasswordFile, "-")
	password, err := readPassword(ctx, path, "New password for "+name+": ")
	if err != nil {
		return nil, fmt.Errorf("%w; give the new password at the prompt, on stdin or with --new-password-file, or say --no-password", err)
	}
	if path == "-" && stdinIsTerminal() {
		if again, err := readPassword(ctx, path, "Again: "); err != nil {
			return nil, err
		} else if again != password {
			return nil, errors.New("the two passwords differ; nothing was changed")
		}
	}
	return client.Password(password), nil
}

func userAddCommand() *cobra.Command {
	var o userChange
	cmd := o.command(&cobra.Command{
		Use:   "add NAME",
		Short: "Add a user",
		Long: `Add a user. Once there is one, every client must prove who it is, so make the first an
administrator. Others can do nothing until SET AUTHREC or setmqaut gives them authority.

` + newPasswordHelp,
		Example: `  raftmq user add alice --admin
  raftmq user add billing --group payments --new-password-file billing.txt
  raftmq user add reports --group readers --no-password`,
	}, "added", o.add)
	o.registerPassword(cmd)
	o.registerGroups(cmd)
	return cmd
}

func (o *userChange) add(ctx context.Context, conn *client.Conn, name string) error {
	password, err := o.newPassword(ctx, name)
	if err != nil {
		return err
	}
	groups, locksOut := o.allGroups(), false
	if !slices.Contains(groups, client.AdminGroup) {
		users, err := listUsers(ctx, conn)
		locksOut = err == nil && len(users) == 0 // if it failed, AddUser will say why
	}
	if err := conn.AddUser(ctx, name, password, client.Groups(groups...)); err != nil {
		return err
	}
	if locksOut {
		fmt.Fprintf(os.Stderr, "Warning: the first user is no administrator, and clients must now log in. The admin socket in a node's data\n"+
			"directory still works: raftmq user add NAME --admin --server unix:DATA\n")
	}
	return nil
}

func userPasswdCommand() *cobra.Command {
	var o userChange
	cmd := o.command(&cobra.Command{
		Use:   "passwd NAME",
		Short: "Set a user's password, or take it away",
		Long: `Set a user's password, or take it away. Users may change their own. Open connections go on.

` + newPasswordHelp,
		Example: `  raftmq user passwd billing
  raftmq user passwd alice --user alice --password-file -`,
	}, "changed", func(ctx context.Context, conn *client.Conn, name string) error {
		password, err := o.newPassword(ctx, name)
		if err != nil {
			return err
		}
		return conn.AlterUser(ctx, name, password)
	})
	o.registerPassword(cmd)
	return cmd
}

func userGroupsCommand() *cobra.Command {
	var o userChange
	var none bool
	cmd := o.command(&cobra.Command{
		Use:   "groups NAME",
		Short: "Replace a user's groups",
		Example: `  raftmq user groups billing --group payments --group readers
  raftmq user groups alice --none`,
	}, "changed", func(ctx context.Context, conn *client.Conn, name string) error {
		groups := o.allGroups()
		if len(groups) == 0 && !none {
			return errors.New("give --group, --admin or --none; 'raftmq user list' shows the present groups")
		}
		return conn.AlterUser(ctx, name, client.Groups(groups...))
	})
	o.registerGroups(cmd)
	cmd.Flags().BoolVar(&none, "none", false, "be in no group")
	cmd.MarkFlagsMutuallyExclusive("none", "group")
	cmd.MarkFlagsMutuallyExclusive("none", "admin")
	return cmd
}

func userRemoveCommand() *cobra.Command {
	return new(userChange).command(&cobra.Command{
		Use:     "remove NAME",
		Short:   "Remove a user, and end that user's connections",
		Example: "  raftmq user remove billing",
	}, "removed", func(ctx context.Context, conn *client.Conn, name string) error { return conn.RemoveUser(ctx, name) })
}

func userListCommand() *cobra.Command {
	var o clientFlags
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "Show each user's groups, whether there is a password, and how many connections",
		Example: "  raftmq user list\n  raftmq user list --json",
		Args:    exactArgs(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			conn, err := o.connect(cmd.Context(), cmd.CommandPath())
			if err != nil {
				return err
			}
			defer conn.Close() // it has changed nothing
			users, err := listUsers(cmd.Context(), conn)
			if err != nil {
				return err
			}
			return printUsers(users, asJSON)
		},
	}
	o.register(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON object for each, with name, groups, has_password and connections")
	return cmd
}

type listedUser struct {
	Name        string   `json:"name"`
	Groups      []string `json:"groups"`
	HasPassword bool     `json:"has_password"`
	Connections int      `json:"connections"`
}

func listUsers(ctx context.Context, conn *client.Conn) ([]listedUser, error) {
	result, err := conn.MQSC(ctx, "DISPLAY USER(*) ALL")
	if errors.Is(err, mq.UnknownObjectName) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	users := make([]listedUser, len(result.Objects))
	for i, object := range result.Objects {
		u := &users[i]
		for _, a := range object.Attributes {
			switch a.Keyword {
			case "USER":
				u.Name = a.Value
			case "GROUPS":
				u.Groups = strings.FieldsFunc(strings.TrimSpace(a.Value), func(r rune) bool { return r == ',' })
			case "HASPWD":
				u.HasPassword = a.Value == "YES"
			case "CONNS":
				if u.Connections, err = strconv.Atoi(a.Value); err != nil {
					return nil, fmt.Errorf("the connections of user %q: %w", u.Name, err)
				}
			}
		}
	}
	return users, nil
}

func printUsers(users []listedUser, asJSON bool) error {
	if asJSON {
		for _, u := range users {
			if err := jsonLines(os.Stdout).Encode(u); err != nil {
				return err
			}
		}
		return nil
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tGROUPS\tPASSWORD\tCONNECTIONS")
	for _, u := range users {
		fmt.Fprintf(table, "%s\t%s\t%s\t%d\n", printable(u.Name), orDash(strings.Join(u.Groups, ",")), yesOrNo(u.HasPassword), u.Connections)
	}
	return table.Flush()
}
