package cluster

import (
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"

	"raftmq/internal/journal"
)

func TestAStoreStreamOutlastsLongWorkOnlyIfKeptAlive(t *testing.T) {
	j, err := journal.Open(t.TempDir(), journal.Options{})
	must(t, err)
	defer j.Close()
	must(t, j.Append([]journal.Record{{Index: 1, Term: 1}}))
	synctest.Test(t, func(t *testing.T) {
		n := &Node{running: t.Context(), log: hclog.NewNullLogger(), port: new(peerPort), dir: new(dataDir)}
		n.dir.log.Store(j)
		near, far := net.Pipe()
		go n.serveStore(far)
		s := newStoreConn(t.Context(), near)
		defer s.close()
		work := func() error {
			time.Sleep(10 * storeSilence)
			return nil
		}

		must(t, s.keepAlive(work))
		_, err := s.entries(1, 1)
		must(t, err)

		must(t, work())
		_, err = s.entries(1, 1)
		wantError(t, err, "closed")
	})
}
