package console

import (
	"errors"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"path"
	"regexp"
	"strings"
	"testing"

	"raftmq/internal/door/web"
)

func fetch(name string) (*httptest.ResponseRecorder, error) {
	w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, Path, nil)
	r.SetPathValue("file", name)
	return w, serveFile(w, &web.Request{Request: r})
}

// references finds the files that a page or a module loads.
var references = regexp.MustCompile(`(?:href|src)="([^"]+)"|(?m)^import .* from '([^']+)'`)

func TestIndexLeadsToEveryFileAndNoOther(t *testing.T) {
	types := map[string]string{".html": "text/html", ".js": "javascript", ".css": "text/css", ".svg": "image/svg+xml"}
	reached := map[string]bool{}
	var follow func(name string)
	follow = func(name string) {
		if reached[name] {
			return
		}
		reached[name] = true
		w, err := fetch(name)
		if err != nil {
			t.Fatal(err)
		}
		if got, want := w.Header().Get("Content-Type"), types[path.Ext(name)]; want == "" || !strings.Contains(got, want) {
			t.Errorf("%s is served as %q", name, got)
		}
		if got := w.Header().Get("Content-Security-Policy"); !strings.Contains(got, "script-src 'self';") || strings.Contains(got, "unsafe") {
			t.Errorf("%s has the policy %q", name, got)
		}
		for _, match := range references.FindAllStringSubmatch(w.Body.String(), -1) {
			follow(path.Join(path.Dir(name), match[1]+match[2]))
		}
	}
	follow("index.html")
	err := fs.WalkDir(static, "static", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !reached[strings.TrimPrefix(name, "static/")] {
			t.Errorf("nothing loads %s", name)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestOnlyFilesAreServed(t *testing.T) {
	for _, name := range []string{"lib", "lib/", "../console.go", "lib/../main.js", "/main.js", "missing.js"} {
		_, err := fetch(name)
		if refusal, ok := errors.AsType[*web.Error](err); !ok || refusal.Status != http.StatusNotFound {
			t.Errorf("%q: got %v, want a 404", name, err)
		}
	}
}
