package server

import (
	"time"

	"golang.org/x/sys/windows"

	"raftmq/internal/wire"
)

func processUsage() (wire.Usage, error) {
	var created, exited, kernel, user windows.Filetime
	err := windows.GetProcessTimes(windows.CurrentProcess(), &created, &exited, &kernel, &user)
	return wire.Usage{CPU: span(kernel) + span(user)}, err
}

func span(t windows.Filetime) time.Duration {
	const tick = 100 * time.Nanosecond
	return time.Duration(int64(t.HighDateTime)<<32|int64(t.LowDateTime)) * tick
}
