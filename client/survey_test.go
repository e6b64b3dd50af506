package client

import (
	"context"
	"errors"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"raftmq/internal/wire"
	"raftmq/mq"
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

func TestOnlySoManyConnectionsDialAtOnce(t *testing.T) {
	mute, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	defer mute.Close()
	var connecting sync.WaitGroup
	defer connecting.Wait()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	for range 2 * maxSurveys {
		connecting.Go(func() {
			if _, err := Connect(ctx, mute.Addr().String()); !errors.Is(err, mq.HostNotAvailable) {
				t.Errorf("got %v from a node that never greets", err)
			}
		})
	}
	for range maxSurveys {
		socket, err := mute.Accept()
		if err != nil {
			t.Fatal(err)
		}
		defer socket.Close()
	}
	if err := mute.SetDeadline(time.Now().Add(100 * time.Millisecond)); err != nil {
		t.Fatal(err)
	}
	if socket, err := mute.Accept(); err == nil {
		socket.Close()
		t.Errorf("more than %d connections dialled", maxSurveys)
	}
}

func TestAConnectionThatGetsNoTurnReportsWhatOthersFound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const server = "127.0.0.1:0"
		line := surveyLineOf([]string{server})
		defer surveyLines.Delete(server)
		for range maxSurveys {
			line.enter(t.Context())
		}
		line.cause.Store(&mq.Error{Reason: mq.QueueManagerNotAvailable, Detail: "no quorum"})
		ctx, cancel := context.WithTimeout(t.Context(), 2*turnWait)
		defer cancel()
		if _, err := Connect(ctx, server); !errors.Is(err, mq.QueueManagerNotAvailable) || !strings.Contains(err.Error(), "no quorum") {
			t.Errorf("got %v", err)
		}
	})
}
