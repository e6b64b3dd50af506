package amqp

import "time"

func (d *Door) SetPatience(patience time.Duration) { d.patience = patience }

// LeaveRoom acts as if other connections had all but that much of maxSharedBytes.
func (d *Door) LeaveRoom(bytes int64) { d.sharedBytes.Store(maxSharedBytes - bytes) }

func (d *Door) Room() int64 { return maxSharedBytes - d.sharedBytes.Load() }
