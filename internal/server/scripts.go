package server

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/hashicorp/go-hclog"

	"raftmq/client"
	"raftmq/internal/door"
	"raftmq/internal/mqsc"
)

// startScript is a file of --mqsc. The cluster knows it by the last part of its
// path, since nodes may keep it in different folders.
type startScript struct {
	path    string
	version string // the digest of what was read
	*mqsc.Whole
}

func (s *startScript) name() string { return filepath.Base(s.path) }

// readScripts reads each file, and each folder's *.mqsc in the order of their names.
func readScripts(paths []string) (scripts []startScript, _ error) {
	taken := map[string]string{}
	for _, path := range paths {
		files, err := scriptsAt(path)
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			script, err := readScript(file)
			if err != nil {
				return nil, err
			}
			if other, twice := taken[script.name()]; twice {
				return nil, fmt.Errorf("%s and %s have the same name, by which the cluster knows a script: rename one", other, file)
			}
			taken[script.name()], scripts = file, append(scripts, script)
		}
	}
	return scripts, nil
}

func scriptsAt(path string) (files []string, _ error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}, err
	}
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		if name := entry.Name(); strings.EqualFold(filepath.Ext(name), ".mqsc") && !strings.HasPrefix(name, ".") {
			files = append(files, filepath.Join(path, name))
		}
	}
	return files, err
}

func readScript(path string) (startScript, error) {
	file, err := os.Open(path)
	if err != nil {
		return startScript{}, err
	}
	defer file.Close()
	digest := sha256.New()
	whole, err := mqsc.NewReader(io.TeeReader(file, digest)).ReadWhole()
	if err != nil {
		return startScript{}, fmt.Errorf("%s: %w", path, err)
	}
	return startScript{path, hex.EncodeToString(digest.Sum(nil)), whole}, nil
}

// CheckScripts returns the error that Start would, for that Config.MQSC.
func CheckScripts(paths []string) error {
	if _, err := readScripts(paths); err != nil {
		return fmt.Errorf("--mqsc: %w", err)
	}
	return nil
}

// applyScripts offers the scripts to the cluster, once it has a leader. It stops at
// one that cannot be offered, since later ones may depend on it.
func applyScripts(ctx context.Context, inlet door.Inlet, config Config, scripts []startScript) {
	if len(scripts) == 0 {
		return
	}
	log := config.Logger.Named("mqsc")
	conn, err := inlet.Connect(ctx, adminOrigin, client.WithUser("raftmq"), client.WithApplication("serve --mqsc"), client.WithOutageLimit(0))
	if err == nil {
		defer conn.Close()
	}
	for i := 0; i < len(scripts) && err == nil; i++ {
		script := &scripts[i]
		var result *client.OnceResult
		version := client.ScriptVersion{Name: script.name(), Version: script.version, Holder: config.Name}
		if result, err = conn.ApplyMQSCOnce(ctx, version, script.Texts()); err != nil {
			err = fmt.Errorf("%s: %w", script.path, err)
		} else {
			script.report(log, result)
		}
	}
	if err != nil && ctx.Err() == nil {
		log.Error("the scripts have not all been applied; the next start tries again", "cause", err)
	}
}

// report says the same of a version's failures on every node, at every start.
func (s *startScript) report(log hclog.Logger, result *client.OnceResult) {
	if result.Superseded {
		log.Warn("this script is not applied, since another node has brought another version of it", "file", s.path)
		return
	}
	failed := func(command *mqsc.Command, offset int, cause error) {
		log.Error("a command of the script failed", "file", s.path, "line", command.LineOf(offset), "cause", cause)
	}
	for _, failure := range result.Failures {
		if failure.Index < len(s.Commands) { // another release may have split the file otherwise
			failed(s.Commands[failure.Index], failure.Err.TokenStart, failure.Err)
		}
	}
	for _, command := range s.Broken {
		failed(command, command.Refusal.TokenStart, command.Refusal.Err())
	}
	message := "the script was applied before"
	if result.Ran {
		message = "applied the script"
	}
	log.Info(message, "file", s.path, "commands", len(s.Commands)+len(s.Broken), "failed", result.Failed+len(s.Broken))
}
