package interop

import (
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var (
	curl = newTool("curl and bash", "apt-get install curl", `command -v curl >/dev/null && command -v bash`)
	zowe = newTool("Zowe with its MQ plug-in", ".ci/tools", `test -x "$PWD/testdata/zowe/node_modules/.bin/zowe" && echo "$PWD/testdata/zowe/node_modules/.bin/zowe"`)
)

func TestStreamingThroughCurl(t *testing.T) {
	t.Parallel()
	script, err := os.ReadFile("testdata/rest/streaming.sh")
	ok(t, err)
	equal(t, "the script's output", output(t, command(t, need(t, curl), "-c", string(script))), "passed\n")
}

// TestRESTPage runs the page's examples as one script, whose output must be the page's.
func TestRESTPage(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../docs/rest.md")
	ok(t, err)
	blocks := map[string]string{}
	for _, block := range regexp.MustCompile("(?s)```(sh|text)\n(.*?)```").FindAllStringSubmatch(string(page), -1) {
		blocks[block[1]] += block[2]
	}
	if blocks["text"] == "" {
		t.Fatal("the page shows no output")
	}
	cmd := command(t, need(t, curl), "-ec", strings.ReplaceAll(blocks["sh"], "127.0.0.1:1414", address(0)))
	cmd.Env = append(cmd.Env, "no_proxy=*")
	equal(t, "the examples' output", output(t, cmd), blocks["text"])
}

func TestZowe(t *testing.T) {
	t.Parallel()
	program, home := need(t, zowe), t.TempDir()
	run := func(args ...string) string {
		cmd := command(t, program, args...)
		cmd.Env = append(cmd.Env, "ZOWE_CLI_HOME="+home, "npm_config_offline=true", "npm_config_ignore_scripts=true", "no_proxy=*")
		return output(t, cmd)
	}
	plugin, err := filepath.Abs("testdata/zowe/node_modules/@zowe/mq-for-zowe-cli")
	ok(t, err)
	run("plugins", "install", plugin)

	queue := newName()
	for node, step := range []struct{ command, want string }{
		{"DEFINE QLOCAL(" + queue + ") DESCR('from Zowe')", "AMQ8006I: IBM MQ queue created."},
		{"DISPLAY QLOCAL(" + queue + ") DESCR", "DESCR(from Zowe)"},
		{"DEFINE QLOCAL(" + queue + ")", "AMQ8150E: IBM MQ object already exists."},
	} {
		host, port, err := net.SplitHostPort(address(node))
		ok(t, err)
		// Zowe exits with 0 also when the command fails.
		got := run("mq", "run", "mqsc", "QM1", step.command, "--protocol", "http", "--host", host, "--port", port, "--user", "zowe", "--password", "unused")
		if !strings.Contains(got, step.want) {
			t.Fatalf("%s: Zowe's output lacks %q:\n%s", step.command, step.want, got)
		}
	}
	equal(t, "DESCR", mqsc(t, "DISPLAY QLOCAL(%s) DESCR", queue).Objects[0].Get("DESCR"), "from Zowe")
}
