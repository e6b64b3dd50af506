package build

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestEveryPlantFitsTheSource(t *testing.T) {
	root, err := moduleRoot(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if _, err := patchedSources(root, plants); err != nil {
		t.Fatal(err)
	}
}

func TestAPatchMustMatchExactlyOnce(t *testing.T) {
	root := t.TempDir()
	path := filepath.Join(root, "a.go")
	if err := os.WriteFile(path, []byte("package a\n\nvar once, twice, alsotwice = true, 2, 2\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	patched := func(file, old string) (map[string]string, error) {
		return patchedSources(root, []plant{{"weed", []patch{{file, old, "PLANTED"}}}})
	}
	for _, misfit := range []struct{ file, old, cause string }{
		{"a.go", "never", "does 0 times"},
		{"a.go", "twice", "does 2 times"},
		{"gone.go", "true", "weed no longer fits gone.go"},
	} {
		if _, err := patched(misfit.file, misfit.old); err == nil || !strings.Contains(err.Error(), misfit.cause) {
			t.Errorf("patching %q in %s gave %v, want an error that says %q", misfit.old, misfit.file, err, misfit.cause)
		}
	}
	sources, err := patched("a.go", "true")
	if err != nil || !strings.Contains(sources[path], `= (planted == "weed"), 2`) {
		t.Errorf("a patch that fits gave %q, %v", sources[path], err)
	}
}
