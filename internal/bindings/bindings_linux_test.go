package bindings

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestTheSocketIsItsOwnersAlone(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, dir := range []string{"short", "@abstract", strings.Repeat("long", 50)} {
		path := filepath.Join(dir, File)
		must(t, os.Mkdir(dir, 0o755))
		must(t, os.WriteFile(path, nil, 0o666)) // as if a dead node had left it
		listener, err := Listen(dir)
		must(t, err)
		info, err := os.Stat(path)
		if must(t, err); info.Mode() != os.ModeSocket|0o600 {
			t.Errorf("%s has the mode %v", path, info.Mode())
		}
		conn, err := Dial(t.Context(), dir)
		must(t, err)
		must(t, conn.Close())

		must(t, listener.Close())
		if _, err := Dial(t.Context(), dir); err == nil || !strings.Contains(err.Error(), "there is no "+File) {
			t.Errorf("%s, after Close: %v", dir, err)
		}
	}
}
