package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"raftmq/client"
	"raftmq/internal/attr"
	"raftmq/internal/forms"
	"raftmq/internal/mqsc"
	"raftmq/mq"
)

// The exit codes that setmqaut and dspmqaut have beyond dspmq's.
const (
	exitQMgrNotAvailable = 40
	exitUnknownObject    = 133
)

// classSynonyms are the short forms of -t.
var classSynonyms = map[string]attr.Class{
	"Q": attr.QueueClass, "TOP": attr.TopicClass, "CHL": attr.ChannelClass, "RQMN": attr.RemoteQMgrClass,
	"CLCN": "CLNTCONN", "LSTR": "LISTENER", "NL": "NAMELIST", "PRCS": "PROCESS", "SRVC": "SERVICE",
}

// authorityOptions are what setmqaut and dspmqaut share. Both only translate to
// MQSC, which holds the rules.
type authorityOptions struct {
	clientFlags
	class, name        string
	principals, groups []string
}

func setmqautCommand() *cobra.Command {
	var o authorityOptions
	return o.complete(&cobra.Command{
		Use:   "setmqaut -t TYPE [-n PROFILE] {-p USER | -g GROUP}... {+AUTHORITY | -AUTHORITY}...",
		Short: "Grant and revoke authorities",
		Long: `Grant and revoke authorities, as SET AUTHREC does.

Each authority is a keyword of AUTHADD after + or -, such as +put or -all. In their
place, -remove deletes the records, so that a wider profile applies again.`,
		Example: "  raftmq setmqaut -m QM1 -t qmgr -g apps +connect\n  raftmq setmqaut -m QM1 -t queue -n 'APP.**' -g apps +put +get -set",
		// The parser would take -put for -p ut.
		DisableFlagParsing: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			flags, authorities := splitAuthorities(cmd, args)
			if err := cmd.Flags().Parse(flags); err != nil {
				return cmd.FlagErrorFunc()(cmd, err)
			}
			if help, _ := cmd.Flags().GetBool("help"); help {
				return cmd.Help()
			}
			text, err := o.setText(slices.Concat(authorities, cmd.Flags().Args()))
			if err != nil {
				return cmd.FlagErrorFunc()(cmd, err)
			}
			return o.run(cmd, text, func(string, *client.Result) string { return "The setmqaut command completed successfully.\n" })
		},
	})
}

func dspmqautCommand() *cobra.Command {
	var o authorityOptions
	return o.complete(&cobra.Command{
		Use:     "dspmqaut -t TYPE [-n NAME] {-p USER | -g GROUP}",
		Short:   "Show what a user or group may do to an object",
		Example: "  raftmq dspmqaut -m QM1 -t queue -n APP.ORDERS -p alice",
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := exactArgs()(cmd, args); err != nil {
				return exitWith(cmd, exitBadArgument, err)
			}
			if len(o.principals)+len(o.groups) > 1 {
				return cmd.FlagErrorFunc()(cmd, errors.New("give one -p or one -g"))
			}
			selection, err := o.selection("OBJNAME")
			if err != nil {
				return cmd.FlagErrorFunc()(cmd, err)
			}
			return o.run(cmd, "DISPLAY ENTAUTH "+selection+" ALL", o.listing)
		},
	})
}

func (o *authorityOptions) complete(cmd *cobra.Command) *cobra.Command {
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return exitWith(cmd, exitBadArgument, usageError(cmd, err))
	})
	o.registerServer(cmd)
	o.registerTimeout(cmd)
	flags := cmd.Flags()
	flags.StringVarP(&o.qmgr, "qmgr", "m", "", "queue manager's `name` (default: the cluster's first)")
	flags.StringVarP(&o.class, "type", "t", "", "the object's `type`: qmgr, queue, topic, channel, or another OBJTYPE")
	flags.StringVarP(&o.name, "name", "n", "", "the object's `name`, which the queue manager does not need")
	flags.StringArrayVarP(&o.principals, "principal", "p", nil, "for the user of this `name`")
	flags.StringArrayVarP(&o.groups, "group", "g", nil, "for the group of this `name`")
	return cmd
}

// splitAuthorities takes the likes of +put and -get from among the flags and their values.
func splitAuthorities(cmd *cobra.Command, args []string) (flags, authorities []string) {
	isValue := false
	for _, arg := range args {
		flag := cmd.Flags().Lookup(strings.TrimPrefix(arg, "--"))
		if len(arg) == len("-p") && arg[0] == '-' {
			flag = cmd.Flags().ShorthandLookup(arg[1:])
		}
		switch {
		case isValue:
			flags, isValue = append(flags, arg), false
		case strings.HasPrefix(arg, "--") || strings.HasPrefix(arg, "-") && len(arg) == len("-p"):
			flags, isValue = append(flags, arg), flag != nil && flag.NoOptDefVal == ""
		default:
			authorities = append(authorities, arg)
		}
	}
	return flags, authorities
}

// setText returns the MQSC for setmqaut.
func (o *authorityOptions) setText(authorities []string) (string, error) {
	selection, err := o.selection("PROFILE")
	if err != nil {
		return "", err
	}
	var added, removed []string
	for _, arg := range authorities {
		switch {
		case strings.EqualFold(arg, "-remove") && len(authorities) > 1:
			return "", errors.New("-remove deletes the whole record, so it goes with no other authority")
		case strings.EqualFold(arg, "-remove"):
			return "DELETE AUTHREC " + selection, nil
		case strings.HasPrefix(arg, "+"):
			added = append(added, arg[1:])
		case strings.HasPrefix(arg, "-"):
			removed = append(removed, arg[1:])
		default:
			return "", fmt.Errorf("unexpected argument %q: an authority begins with + or -, and a * in a profile needs the shell's quotes", arg)
		}
	}
	if len(authorities) == 0 {
		return "", errors.New("an authority is missing, such as +put or -all")
	}
	return "SET AUTHREC " + selection + mqscList("AUTHADD", added) + mqscList("AUTHRMV", removed), nil
}

func (o *authorityOptions) objectClass() attr.Class {
	word := strings.ToUpper(o.class)
	return cmp.Or(classSynonyms[word], attr.Class(word))
}

// selection returns the parameters that name the objects, and the users or groups.
func (o *authorityOptions) selection(nameKeyword string) (string, error) {
	class := o.objectClass()
	switch {
	case class == "":
		return "", errors.New("-t is missing: give the object's type, such as queue or qmgr")
	case !slices.Contains(attr.Classes, class):
		return "", fmt.Errorf("-t %q is not one of %s", o.class, strings.ToLower(strings.Trim(fmt.Sprint(attr.Classes), "[]")))
	case o.name == "" && class != attr.QMgrClass:
		return "", errors.New("-n is missing: give the object's name")
	case len(o.principals)+len(o.groups) == 0:
		return "", errors.New("-p or -g is missing: give a user or a group")
	}
	text := "OBJTYPE(" + string(class) + ")"
	if o.name != "" {
		text += mqscList(nameKeyword, []string{o.name})
	}
	return text + mqscList("PRINCIPAL", o.principals) + mqscList("GROUP", o.groups), nil
}

// mqscList returns a parameter, or nothing without values. Each is quoted, so that
// it keeps its case and cannot be read as MQSC.
func mqscList(keyword string, values []string) string {
	if len(values) == 0 {
		return ""
	}
	quoted := make([]string, len(values))
	for i, value := range values {
		quoted[i] = "'" + strings.ReplaceAll(value, "'", "''") + "'"
	}
	return " " + keyword + "(" + strings.Join(quoted, ",") + ")"
}

// run sends the command, and prints what report makes of its result.
func (o *authorityOptions) run(cmd *cobra.Command, text string, report func(qmgr string, result *client.Result) string) error {
	if _, refusal := mqsc.Parse(text); refusal != nil {
		return exitWith(cmd, exitBadArgument, errors.New(refusal.Text))
	}
	conn, err := o.connect(cmd.Context(), programName(cmd))
	if err != nil {
		return exitWith(cmd, authorityExitCode(err), err)
	}
	defer conn.Close() // the command has been answered by then
	result, err := conn.MQSC(cmd.Context(), text)
	if err != nil {
		return exitWith(cmd, authorityExitCode(err), err)
	}
	for note := range strings.Lines(result.Note) {
		fmt.Fprintf(os.Stderr, "%s: %s\n", programName(cmd), printable(strings.TrimSuffix(note, "\n")))
	}
	_, err = fmt.Print(report(conn.QueueManager(), result))
	return err
}

// listing is dspmqaut's output.
func (o *authorityOptions) listing(qmgr string, result *client.Result) string {
	name := o.name
	if o.objectClass() == attr.QMgrClass {
		name = qmgr
	}
	var out strings.Builder
	fmt.Fprintf(&out, "Entity %s has the following authorizations for object %s:\n", slices.Concat(o.principals, o.groups)[0], printable(name))
	for _, object := range result.Objects {
		list, _ := forms.Object(object)["authlist"].(string)
		for authority := range strings.SplitSeq(strings.ToLower(list), ",") {
			if authority != "" && authority != "none" {
				fmt.Fprintf(&out, "\t%s\n", printable(authority))
			}
		}
	}
	return out.String()
}

func authorityExitCode(err error) int {
	switch {
	case errors.Is(err, mq.QueueManagerNameError):
		return exitUnknownQMgr
	case errors.Is(err, mq.QueueManagerNotAvailable), errors.Is(err, mq.HostNotAvailable):
		return exitQMgrNotAvailable
	case errors.Is(err, mq.UnknownObjectName):
		return exitUnknownObject
	}
	return exitUnavailable
}
