package server

import (
	"testing"

	"raftmq/internal/frozen"
)

func TestPromisedRoutesAndCalls(t *testing.T) {
	t.Parallel()
	s, err := Start(Config{Name: "n1", DataDir: t.TempDir(), Listen: "127.0.0.1:0"})
	ok(t, err)
	defer func() { ok(t, s.Stop()) }()
	var lines []string
	for _, route := range s.web.Routes {
		lines = append(lines, "http "+route.Pattern+" "+route.Method)
	}
	for call := range s.door.Calls {
		lines = append(lines, "call "+call)
	}
	frozen.Check(t, "../../compat/testdata/promised/routes.txt", lines)
}
