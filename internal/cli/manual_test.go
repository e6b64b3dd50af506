package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"mvdan.cc/sh/v3/syntax"

	"raftmq/internal/mqsc"
	"raftmq/internal/server"
)

var project = os.DirFS("../..")

// block is a page's fenced block, with the text block right after it, if any.
type block struct{ language, text, output string }

var fence = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?")

func blocksOf(page string) (blocks []block) {
	for _, match := range fence.FindAllStringSubmatch(page, -1) {
		blocks = append(blocks, block{match[1], match[2], match[3]})
	}
	return blocks
}

func readPage(t *testing.T, name string) string {
	t.Helper()
	page, err := fs.ReadFile(project, name)
	if err != nil {
		t.Fatal(err)
	}
	return string(page)
}

func pageNames(t *testing.T) []string {
	var names []string
	for _, pattern := range []string{"*.md", "docs/*.md", "*/README.md"} {
		more, err := fs.Glob(project, pattern)
		if err != nil || len(more) == 0 {
			t.Fatalf("nothing matches %s: %v", pattern, err)
		}
		names = append(names, more...)
	}
	return names
}

func TestManualLinksResolve(t *testing.T) {
	link := regexp.MustCompile(`\]\(([^)#:]*)(?:#([^)]*))?\)`)
	for _, name := range pageNames(t) {
		for _, match := range link.FindAllStringSubmatch(fence.ReplaceAllString(readPage(t, name), ""), -1) {
			target, anchor := name, match[2]
			if match[1] != "" {
				target = path.Join(path.Dir(name), match[1])
			}
			if _, err := fs.Stat(project, target); err != nil {
				t.Errorf("%s: %v", name, err)
			} else if anchor != "" && !slices.Contains(anchorsOf(readPage(t, target)), anchor) {
				t.Errorf("%s: %s has no heading #%s", name, target, anchor)
			}
		}
	}
}

var heading, notInAnchor = regexp.MustCompile(`(?m)^#+ (.*)`), regexp.MustCompile(`[^\w -]`)

// anchorsOf names a page's headings as GitHub does.
func anchorsOf(page string) (anchors []string) {
	for _, match := range heading.FindAllStringSubmatch(fence.ReplaceAllString(page, ""), -1) {
		anchors = append(anchors, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return anchors
}

func TestManualIsListedInTheReadme(t *testing.T) {
	_, table, _ := strings.Cut(readPage(t, "README.md"), "\n## Manual\n")
	for _, name := range pageNames(t) {
		if path.Base(name) != "README.md" && !strings.Contains(table, "]("+name+")") {
			t.Errorf("the README's table lacks %s", name)
		}
	}
}

// TestManualCommandsParse also covers the blocks that no test can run, such as those for
// other hosts or a container engine.
func TestManualCommandsParse(t *testing.T) {
	for _, name := range pageNames(t) {
		for _, b := range blocksOf(readPage(t, name)) {
			var err error
			switch {
			case b.language == "sh":
				_, err = checkShell(b.text)
			case b.language == "mqsc":
				err = checkMQSC(b.text)
			case b.language == "" && strings.Contains("\n"+b.text, "\nraftmq "):
				err = errors.New("mark the block as sh or text")
			}
			if err != nil {
				t.Errorf("%s: %v\n%s", name, err, b.text)
			}
		}
	}
}

func TestEveryHelpHasAnExample(t *testing.T) {
	var visit func(commands ...*cobra.Command)
	visit = func(commands ...*cobra.Command) {
		for _, cmd := range commands {
			own := cmd.CommandPath() + " "
			shown, err := checkShell(cmd.Example)
			if err != nil {
				t.Errorf("the help of %s: %v", cmd.CommandPath(), err)
			} else if !slices.ContainsFunc(shown, func(command string) bool { return strings.HasPrefix(command+" ", own) }) {
				t.Errorf("the help of %s has no example of it", cmd.CommandPath())
			}
			visit(cmd.Commands()...)
		}
	}
	visit(commandTree(), server.Command("raftmq-node"))
}

func TestWrongExamplesAreFound(t *testing.T) {
	for _, script := range []string{
		"raftmq putt Q",
		"raftmq audit tracer",
		"raftmq put",
		"echo $(raftmq get Q --cuont 1)",
		"raftmq get Q --wait soon",
		"raftmq-node --nodes 3",
		"docker exec n1 raftmq status --qmgrs",
		"/opt/mqm/samp/bin/amqsget Q --count 1",
		"raftmq setmqaut -t queue -g apps --nope +put",
		"echo 'DEFINE QLOCAL(Q) DEPTH(1)' | raftmq mqsc",
		"runmqsc <<END\nDEFINE QLOCL(Q)\nEND",
	} {
		if _, err := checkShell(script); err == nil {
			t.Errorf("no fault was found in %q", script)
		}
	}
}

// computed stands for a part of a word that only running the script would give.
const computed = "\x00"

// checkShell parses a script's raftmq commands, and the MQSC that it gives them, without
// running any. It returns the commands' paths.
func checkShell(script string) (shown []string, err error) {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return nil, err
	}
	echoed := map[*syntax.Stmt]string{}
	for node := range syntax.Preorder(file) {
		switch node := node.(type) {
		case *syntax.BinaryCmd:
			if words := wordsOf(node.X); node.Op == syntax.Pipe && len(words) == 2 && words[0] == "echo" {
				echoed[node.Y] = words[1]
			}
		case *syntax.Stmt:
			cmd, fault := parseCommand(wordsOf(node))
			if err = errors.Join(err, fault); cmd == nil {
				continue
			}
			shown = append(shown, cmd.CommandPath())
			input := echoed[node]
			for _, redirect := range node.Redirs {
				if redirect.Hdoc != nil {
					input = textOf(redirect.Hdoc.Parts)
				}
			}
			if strings.HasSuffix(cmd.Name(), "mqsc") && !strings.Contains(input, computed) {
				err = errors.Join(err, checkMQSC(input))
			}
		}
	}
	return shown, err
}

func wordsOf(statement *syntax.Stmt) (words []string) {
	if call, ok := statement.Cmd.(*syntax.CallExpr); ok {
		for _, word := range call.Args {
			words = append(words, textOf(word.Parts))
		}
	}
	return words
}

func textOf(parts []syntax.WordPart) (text string) {
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text += part.Value
		case *syntax.SglQuoted:
			text += part.Value
		case *syntax.DblQuoted:
			text += textOf(part.Parts)
		default:
			text += computed
		}
	}
	return text
}

// parseCommand returns nil for another program's command line. One of raftmq's may
// come after such words as "sudo" or "docker exec n1".
func parseCommand(words []string) (*cobra.Command, error) {
	if len(words) == 0 {
		return nil, nil
	}
	root := commandTree()
	child := func(name string) *cobra.Command {
		if i := slices.IndexFunc(root.Commands(), func(cmd *cobra.Command) bool { return cmd.Name() == name }); i >= 0 {
			return root.Commands()[i]
		}
		return nil
	}
	for i, word := range words {
		switch name, args := path.Base(word), words[i+1:]; {
		case name == "raftmq" && (i == 0 || len(args) > 0 && child(args[0]) != nil):
			return parseArguments(root, args)
		case name == "raftmq-node" && i == 0:
			return parseArguments(server.Command(name), args)
		case child(name) != nil && child(name).GroupID == groupIBM && (i == 0 || slices.Contains(words[:i], "exec")):
			return parseArguments(root, append([]string{name}, args...))
		}
	}
	return nil, nil
}

func parseArguments(root *cobra.Command, args []string) (*cobra.Command, error) {
	cmd, args, err := root.Find(args)
	if err != nil {
		return nil, err
	}
	cmd.InitDefaultHelpFlag()
	cmd.InitDefaultVersionFlag()
	if cmd.DisableFlagParsing {
		args, _ = splitAuthorities(cmd, args)
	}
	flags := cmd.Flags()
	err = flags.ParseAll(args, func(flag *pflag.Flag, value string) error {
		if strings.Contains(value, computed) {
			return nil
		}
		return flags.Set(flag.Name, value)
	})
	switch {
	case err != nil || flags.Changed("help"):
	case !cmd.Runnable() && flags.NArg() > 0:
		err = fmt.Errorf("there is no subcommand %s", flags.Arg(0))
	default:
		err = cmd.ValidateArgs(flags.Args())
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", cmd.CommandPath(), err)
	}
	return cmd, nil
}

func checkMQSC(script string) error {
	reader := mqsc.NewReader(strings.NewReader(script))
	for {
		line, err := reader.Next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case line.Command == nil:
			continue
		}
		refusal := line.Command.Refusal
		if refusal == nil {
			_, refusal = mqsc.Parse(line.Command.Text)
		}
		if refusal != nil {
			return fmt.Errorf("%s: %w", line.Command.Text, refusal.Err())
		}
	}
}
