//go:build !linux

package bench

import (
	"context"
	"os/exec"
	"strconv"
	"strings"
)

// resident asks ps, since without cgo macOS offers no other way.
func resident(ctx context.Context, pid int) (bytes int64, err error) {
	output, err := exec.CommandContext(ctx, "ps", "-o", "rss=", "-p", strconv.Itoa(pid)).Output()
	if err != nil {
		return 0, err
	}
	kibibytes, err := strconv.ParseInt(strings.TrimSpace(string(output)), 10, 64)
	return kibibytes << 10, err
}
