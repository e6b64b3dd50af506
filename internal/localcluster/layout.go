package localcluster

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

const layoutFile = "cluster.json"

// layout is what must stay the same when a cluster runs again in its folder:
// the members' peer addresses are in their log.
type layout struct {
	Nodes     int `json:"nodes"`
	FirstPort int `json:"first_port"`
}

// claim reserves the ports of the cluster in dir, or of a new one if dir is
// empty, and returns them with the number of nodes.
func claim(dir string, nodes int) (*block, int, error) {
	path := filepath.Join(dir, layoutFile)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		nodes = cmp.Or(nodes, defaultNodes)
		ports, err := create(dir, nodes)
		return ports, nodes, err
	}
	if err != nil {
		return nil, 0, err
	}

	var saved layout
	if err := json.Unmarshal(text, &saved); err != nil {
		return nil, 0, fmt.Errorf("%s: %w", path, err)
	}
	if !validSize(saved.Nodes) || saved.FirstPort < firstBlockPort {
		return nil, 0, fmt.Errorf("%s does not describe a local cluster", path)
	}
	if nodes != 0 && nodes != saved.Nodes {
		return nil, 0, fmt.Errorf("%s holds a cluster of %d, not %d", dir, saved.Nodes, nodes)
	}
	ports, err := reserveBlock(saved.FirstPort)
	if err != nil {
		return nil, 0, fmt.Errorf("the ports of the cluster in %s are in use; is it running already? %w", dir, err)
	}
	return ports, saved.Nodes, nil
}

func create(dir string, nodes int) (*block, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	if len(entries) > 0 {
		return nil, fmt.Errorf("%s is neither empty nor a local cluster's folder: it holds %q, and no %s", dir, entries[0].Name(), layoutFile)
	}
	ports, err := reserveAnyBlock()
	if err != nil {
		return nil, err
	}
	text, err := json.Marshal(layout{Nodes: nodes, FirstPort: ports.first})
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, layoutFile), append(text, '\n'), 0o600)
	}
	if err != nil {
		ports.guard.Close()
		return nil, err
	}
	return ports, nil
}

func validSize(nodes int) bool { return nodes == 1 || nodes == 3 || nodes == MaxNodes }
