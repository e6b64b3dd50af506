//go:build !linux

package seam

import "os"

func syncData(f *os.File) error { return f.Sync() }
