package inspect

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"strings"
)

const (
	// maxLineBytes is far more than a command with all its events takes.
	maxLineBytes = 64 << 20
	readBytes    = 1 << 20
	// maxComplaintBytes is kept from the end of stderr, where the cause follows the progress.
	maxComplaintBytes = 2000
)

// auditor runs `raftmq audit`.
type auditor struct{ binary string }

// ask runs one audit command, and hands over each line of its answer. If the
// command fails, complaint is what it said.
func ask[Line any](ctx context.Context, a auditor, args []string, each func(*Line)) (complaint string, err error) {
	running, stop := context.WithCancel(ctx)
	defer stop()
	var stderr strings.Builder
	cmd := exec.CommandContext(running, a.binary, append(append([]string{"audit"}, args...), "--json")...)
	cmd.Stderr = &stderr
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return "", err
	}
	lines := bufio.NewScanner(stdout)
	lines.Buffer(make([]byte, readBytes), maxLineBytes)
	for err == nil && lines.Scan() {
		var line Line
		if err = json.Unmarshal(lines.Bytes(), &line); err == nil {
			each(&line)
		}
	}
	if err = cmp.Or(err, lines.Err()); err != nil {
		stop()
	}
	ended := cmd.Wait()
	if _, failed := errors.AsType[*exec.ExitError](ended); failed && err == nil && ctx.Err() == nil {
		said := strings.TrimSpace(stderr.String())
		return cmp.Or(said[max(0, len(said)-maxComplaintBytes):], ended.Error()), nil
	}
	if err = cmp.Or(context.Cause(ctx), err, ended); err != nil {
		return "", fmt.Errorf("audit %s: %w", args[0], err)
	}
	return "", nil
}
