// Package bindings is the Unix socket in a node's data directory. As in IBM MQ's
// bindings mode, whoever the file's mode lets in is an administrator.
package bindings

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
)

const (
	// File is the socket's name in the directory.
	File = "admin.sock"
	// Scheme, and then the directory, is the socket's address.
	Scheme = "unix:"

	mode = 0o600
	// maxPathBytes is what fits a socket's address on every system.
	maxPathBytes = 103
)

// Listen opens the socket, in place of one that a dead node has left. The caller
// must hold the directory's lock until it has closed the listener.
func Listen(dir string) (net.Listener, error) {
	path := filepath.Join(dir, File)
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	inner, err := withShortPath(dir, func(short string) (net.Listener, error) {
		return (&net.ListenConfig{Control: restrictBeforeBind}).Listen(context.Background(), "unix", short)
	})
	if err != nil {
		return nil, err
	}
	inner.(*net.UnixListener).SetUnlinkOnClose(false) // the short path is gone by then
	l := listener{inner, path}
	if err := os.Chmod(path, mode); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

type listener struct {
	net.Listener
	path string
}

func (l listener) Close() error {
	_ = os.Remove(l.path) // the next Listen copes with one that is left
	return l.Listener.Close()
}

// Dial connects to the node that runs on a directory.
func Dial(ctx context.Context, dir string) (net.Conn, error) {
	conn, err := withShortPath(dir, func(short string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", short)
	})
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("there is no %s: name the data directory of a running node", File)
	case errors.Is(err, fs.ErrPermission):
		return nil, fmt.Errorf("%w: only the account that runs the node may use its %s", fs.ErrPermission, File)
	}
	return conn, err
}

// withShortPath gives use a path of the socket that is good until it returns.
func withShortPath[T any](dir string, use func(path string) (T, error)) (none T, err error) {
	// Absolute, since Go takes a leading @ for a name that no file mode guards.
	path, err := filepath.Abs(filepath.Join(dir, File))
	if err != nil {
		return none, err
	}
	if len(path) <= maxPathBytes {
		return use(path)
	}
	opened, err := os.Open(dir)
	if err != nil {
		return none, err
	}
	defer opened.Close()
	alias, ok := aliasOf(opened)
	if !ok {
		return none, fmt.Errorf("%s is longer than the %d bytes that a socket's path may have", path, maxPathBytes)
	}
	return use(filepath.Join(alias, File))
}
