package build

import (
	"encoding/json"
	"fmt"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"strings"
)

// switchFile is added to each package that is patched. It tells the patches there
// which plant is active.
const (
	switchFile   = "planted.go"
	switchSource = "package %s\n\nimport \"os\"\n\nvar planted = os.Getenv(%q)\n"
)

// patch replaces the one place in a file that reads old. In new, PLANTED stands
// for the condition that the patch's plant is active.
type patch struct {
	file     string // from the module's root
	old, new string
}

// patchedSources returns the files that differ in a planted build, by their paths.
func patchedSources(root string, plants []plant) (map[string]string, error) {
	sources := map[string]string{}
	for _, plant := range plants {
		for _, p := range plant.patches {
			if err := p.apply(root, plant.name, sources); err != nil {
				return nil, fmt.Errorf("the plant %s no longer fits %s: %w", plant.name, p.file, err)
			}
		}
	}
	return sources, nil
}

func (p patch) apply(root, plant string, sources map[string]string) error {
	path := filepath.Join(root, filepath.FromSlash(p.file))
	source, patched := sources[path]
	if !patched {
		contents, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		source = string(contents)
	}
	if count := strings.Count(source, p.old); count != 1 {
		return fmt.Errorf("it must hold %q once, and does %d times", p.old, count)
	}
	header, err := parser.ParseFile(token.NewFileSet(), path, source, parser.PackageClauseOnly)
	if err != nil {
		return err
	}
	active := fmt.Sprintf("(planted == %q)", plant)
	sources[path] = strings.Replace(source, p.old, strings.ReplaceAll(p.new, "PLANTED", active), 1)
	sources[filepath.Join(filepath.Dir(path), switchFile)] = fmt.Sprintf(switchSource, header.Name.Name, PlantVariable)
	return nil
}

// writeOverlay puts the patched files in scratch, and returns the file that
// lists them for `go build -overlay`.
func writeOverlay(root, scratch string, plants []plant) (string, error) {
	sources, err := patchedSources(root, plants)
	if err != nil {
		return "", err
	}
	replace := map[string]string{}
	for path, source := range sources {
		// Not named .go: scratch may be inside the module, where it would be a package.
		replace[path] = filepath.Join(scratch, fmt.Sprintf("%d.txt", len(replace)))
		if err := os.WriteFile(replace[path], []byte(source), 0o600); err != nil {
			return "", err
		}
	}
	list, err := json.Marshal(struct{ Replace map[string]string }{replace})
	if err != nil {
		return "", err
	}
	overlay := filepath.Join(scratch, "overlay.json")
	return overlay, os.WriteFile(overlay, list, 0o600)
}
