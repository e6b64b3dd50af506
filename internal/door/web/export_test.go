package web

import (
	"time"

	"raftmq/client"
)

// FillPool gives the connections, in order, to a pool with those limits.
func FillPool(size int, idleTime time.Duration, conns ...*client.Conn) {
	p := &pool{size: size, idleTime: idleTime}
	for _, conn := range conns {
		p.give(&pooled{conn: conn}, true)
	}
}
