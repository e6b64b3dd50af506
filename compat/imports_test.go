package compat

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const modulePrefix = "raftmq/"

type listedPackage struct {
	ImportPath, Name, Export string
	Imports                  []string
}

func listPackages(t *testing.T, args ...string) (packages []listedPackage) {
	var stderr bytes.Buffer
	list := exec.CommandContext(t.Context(), "go", append([]string{"list", "-buildvcs=false", "-json=ImportPath,Name,Export,Imports"}, args...)...)
	list.Dir, list.Stderr = "..", &stderr
	out, err := list.Output()
	if err != nil {
		t.Fatalf("go list: %v\n%s", err, &stderr)
	}
	for in := json.NewDecoder(bytes.NewReader(out)); in.More(); {
		var p listedPackage
		ok(t, in.Decode(&p))
		packages = append(packages, p)
	}
	return packages
}

// layers maps each folder in the design's table of packages to its row.
type layers map[string]int

func readLayers(t *testing.T) layers {
	_, section, _ := strings.Cut(string(read(t, "../docs/design.md")), "\n## Packages\n")
	section, _, _ = strings.Cut(section, "\n## ")
	rows := layers{}
	for row, cell := range regexp.MustCompile("(?m)^\\| `[^|]*").FindAllString(section, -1) {
		for _, name := range regexp.MustCompile("`([^`{]*)\\{?([^`}]*)\\}?`").FindAllStringSubmatch(cell, -1) {
			for member := range strings.SplitSeq(name[2], ",") {
				rows[name[1]+member] = row
			}
		}
	}
	return rows
}

// owner returns the nearest folder that is listed, or "".
func (l layers) owner(importPath string) string {
	for dir := strings.TrimPrefix(importPath, modulePrefix); dir != "."; dir = path.Dir(dir) {
		if _, listed := l[dir]; listed {
			return dir
		}
	}
	return ""
}

// pure is all that fsm may import from outside the module. It uses only their values and
// algorithms: of time, for one, not the clock.
var pure = strings.Fields(`bufio bytes cmp container/heap container/list crypto/sha256 encoding/binary encoding/hex encoding/json
	errors fmt hash/fnv io iter maps math math/bits net/netip slices sort strconv strings time unicode unicode/utf8 unique
	github.com/tidwall/btree`)

// confined lists all of the module that some packages may import.
var confined = map[string][]string{
	"client": {"commands", "mq", "internal/wire", "internal/amqpid", "internal/chans"},
	"fsm":    {"commands", "mq", "internal/attr", "internal/pack", "internal/pattern", "internal/selector", "internal/topic"},
}

func TestImportsFollowTheDesign(t *testing.T) {
	t.Parallel()
	rows, used := readLayers(t), map[string]bool{"bench": true} // a module of its own
	for _, p := range listPackages(t, "./...") {
		from := rows.owner(p.ImportPath)
		if used[from] = true; from == "" {
			t.Errorf("docs/design.md does not list %s", p.ImportPath)
			continue
		}
		for _, imported := range p.Imports {
			to, own := rows.owner(imported), strings.HasPrefix(imported, modulePrefix)
			switch allowed, isConfined := confined[from]; {
			case own && to != "" && rows[to] < rows[from]:
				t.Errorf("%s imports %s, which is above it in docs/design.md", p.ImportPath, imported)
			case own && isConfined && !slices.Contains(allowed, to):
				t.Errorf("%s imports %s, and may import only %v", p.ImportPath, imported, allowed)
			case !own && from == "fsm" && !slices.Contains(pure, imported):
				t.Errorf("fsm imports %s, which is not known to be pure", imported)
			case !own && from == "client" && strings.Contains(strings.Split(imported, "/")[0], "."):
				t.Errorf("client imports %s, which every application would then need", imported)
			case strings.HasPrefix(imported, "github.com/hashicorp/raft") && from != "cluster":
				t.Errorf("%s imports %s, as only cluster may", p.ImportPath, imported)
			}
		}
	}
	for dir := range rows {
		if !used[dir] {
			t.Errorf("docs/design.md lists %s, which has no package", dir)
		}
	}
}
