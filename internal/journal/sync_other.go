//go:build !linux

package journal

func (f osFile) SyncData() error { return f.Sync() }
