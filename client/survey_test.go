package client

import (
	"sync/atomic"
	"testing"
	"testing/synctest"

	"raftmq/internal/wire"
)

func TestConnectionsShareASurveyThatFindsNothing(t *testing.T) {
	const connections = 100
	for _, c := range []struct {
		finds            *wire.Socket
		surveys, sockets int32
	}{{nil, 1, 0}, {new(wire.Socket), connections, connections}} {
		synctest.Test(t, func(t *testing.T) {
			var surveys, sockets atomic.Int32
			answered := make(chan struct{})
			survey := func() *wire.Socket {
				surveys.Add(1)
				<-answered
				return c.finds
			}
			for range connections {
				go func() {
					if shareSurvey(t.Context(), surveyQuestion{servers: t.Name()}, survey) != nil {
						sockets.Add(1)
					}
				}()
			}
			synctest.Wait()
			close(answered)
			synctest.Wait()
			if surveys.Load() != c.surveys || sockets.Load() != c.sockets {
				t.Fatalf("%d surveys gave %d sockets, want %d and %d", surveys.Load(), sockets.Load(), c.surveys, c.sockets)
			}
		})
	}
}
