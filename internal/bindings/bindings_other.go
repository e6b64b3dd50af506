//go:build !linux

package bindings

import (
	"os"
	"syscall"
)

// Only Linux takes a file's mode from the socket, or has short names for directories.

func restrictBeforeBind(_, _ string, _ syscall.RawConn) error { return nil }

func aliasOf(*os.File) (string, bool) { return "", false }
