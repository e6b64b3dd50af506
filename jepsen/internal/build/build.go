// Package build compiles the broker that the suite runs: with its fault seams
// open and, to show that the checkers can fail, with planted faults. The plants
// are patches that only the compiler sees, so the product's source holds none.
package build

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

const (
	module      = "raftmq"
	mainPackage = module + "/cmd/raftmq"
)

// Binary builds the broker into dir, and returns its absolute path. The working
// directory must be inside the module. A planted binary holds every plant, and
// runs the one that PlantVariable names, if any.
func Binary(ctx context.Context, dir string, planted bool) (path string, err error) {
	if dir, err = filepath.Abs(dir); err != nil {
		return "", err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	root, err := moduleRoot(ctx)
	if err != nil {
		return "", err
	}
	name, args := "raftmq", []string{"build", "-tags", "faults", "-buildvcs=false", "-ldflags=-s"}
	if planted {
		scratch, err := os.MkdirTemp(dir, "overlay-")
		if err != nil {
			return "", err
		}
		defer os.RemoveAll(scratch)
		overlay, err := writeOverlay(root, scratch, plants)
		if err != nil {
			return "", err
		}
		name, args = name+"-planted", append(args, "-overlay", overlay)
	}
	if runtime.GOOS == "windows" {
		name += ".exe"
	}
	path = filepath.Join(dir, name)
	if _, err := goTool(ctx, root, append(args, "-o", path, mainPackage)...); err != nil {
		return "", err
	}
	return path, nil
}

func moduleRoot(ctx context.Context) (string, error) {
	root, err := goTool(ctx, "", "list", "-m", "-f", "{{.Dir}}", module)
	if err != nil {
		return "", fmt.Errorf("the broker is built from its source, so run this inside the %s module: %w", module, err)
	}
	return root, nil
}

func goTool(ctx context.Context, dir string, args ...string) (string, error) {
	var complaints bytes.Buffer
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir, cmd.Stderr = dir, &complaints
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w\n%s", args[0], err, bytes.TrimSpace(complaints.Bytes()))
	}
	return strings.TrimSpace(string(output)), nil
}
