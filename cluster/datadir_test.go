package cluster

import (
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/hashicorp/raft"

	"raftmq/internal/journal"
	"raftmq/internal/replay"
)

func TestStartNamesWhatIsWrong(t *testing.T) {
	t.Parallel()
	three := newCluster(t, 3).configs[0].Peers
	remove := func(name string) func(*testing.T, *Config) {
		return func(t *testing.T, c *Config) { must(t, os.RemoveAll(filepath.Join(c.DataDir, name))) }
	}
	for cause, spoil := range map[string]func(*testing.T, *Config){
		"is not valid":            func(_ *testing.T, c *Config) { c.Name = "a/b" },
		`manager name "Q M"`:      func(_ *testing.T, c *Config) { c.QueueManagers = []string{"Q M"} },
		"is not among the peers":  func(_ *testing.T, c *Config) { c.Peers = three[1:] },
		"listed twice":            func(_ *testing.T, c *Config) { c.Peers = []Peer{three[0], three[0], three[1]} },
		"a host and a fixed port": func(_ *testing.T, c *Config) { c.Peers = []Peer{{"n1", "localhost"}} },
		"belongs to node n1":      func(_ *testing.T, c *Config) { c.Name = "n2" },
		"does not say whose":      remove(stableFile),
		"Empty the directory":     func(t *testing.T, c *Config) { must(t, os.Truncate(filepath.Join(c.DataDir, stableFile), 4506)) },
		"its journal is gone":     remove(replay.JournalDir),
		`it holds "notes"`:        func(t *testing.T, c *Config) { must(t, os.Mkdir(filepath.Join(c.DataDir, "notes"), 0o700)) },
		"another node is running": func(t *testing.T, c *Config) {
			node, err := Start(*c)
			must(t, err)
			t.Cleanup(func() { must(t, node.Stop()) })
		},
		"the ballot is damaged": func(t *testing.T, c *Config) {
			s, err := openStableStore(filepath.Join(c.DataDir, stableFile))
			must(t, err)
			value, err := s.bolt.Get([]byte(ballotKey))
			must(t, err)
			value[8] ^= 1
			must(t, s.bolt.Set([]byte(ballotKey), value))
			must(t, s.close())
		},
		"cannot open the peer port": func(t *testing.T, c *Config) {
			listener, err := net.Listen("tcp", "127.0.0.1:0")
			must(t, err)
			t.Cleanup(func() { listener.Close() })
			c.DataDir, c.Peers = t.TempDir(), []Peer{{"n1", listener.Addr().String()}, three[1], three[2]}
		},
	} {
		t.Run(cause, func(t *testing.T) {
			c := startCluster(t, 1)
			c.leader()
			c.stop(0)
			config := c.configs[0]
			spoil(t, &config)
			_, err := Start(config)
			wantError(t, err, cause)
		})
	}
}

func TestHalfAVoteIsNotStored(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), stableFile)
	s, err := openStableStore(path)
	must(t, err)
	must(t, s.SetUint64([]byte(raftTermKey), 3))
	must(t, s.SetUint64([]byte(raftVoteTermKey), 2))
	must(t, s.Set([]byte(raftCandidateKey), []byte("n1")))
	must(t, s.SetUint64([]byte(raftVoteTermKey), 3))
	must(t, s.close())

	s, err = openStableStore(path)
	must(t, err)
	defer s.close()
	if got, want := s.ballot(), (ballot{Term: 3, VoteTerm: 2, Candidate: "n1"}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestLostBallotIsNoticed(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3)
	c.settle()
	c.stopAll()
	config, err := c.configs[0].normalised()
	must(t, err)
	dir, err := openDataDir(config)
	must(t, err)
	must(t, dir.stable.update(func(b *ballot) { *b = ballot{Term: 1} }))
	must(t, dir.close())

	c.start(0)
	dir = c.nodes[0].dir
	if b, term := dir.stable.ballot(), dir.journal().LastTerm(); b.Term != term || b.VoteTerm != term || dir.abstains() == "" {
		t.Errorf("the journal's term is %d, and the ballot is %+v", term, b)
	}
	c.startAll()
	c.settle()
}

func TestFormingGoesOnAfterACrashAtEachStep(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3)
	var dirs []*dataDir
	formed := identity{Cluster: randomID()}
	for i, config := range c.configs {
		dir, err := openDataDir(config)
		must(t, err)
		dirs = append(dirs, dir)
		formed.Founders = append(formed.Founders, founder{dir.stable.identity().ID, config.Peers[i].Address})
	}
	// n1 got as far as entry 1, n2 as far as its identity, and n3 nowhere.
	for i, dir := range dirs[:2] {
		formed.ID = formed.Founders[i].ID
		must(t, dir.stable.setIdentity(formed))
	}
	first := journal.Record{Index: 1, Term: 1, Type: journal.TypeConfiguration, Data: raft.EncodeConfiguration(formed.firstConfiguration())}
	must(t, dirs[0].journal().Append([]journal.Record{first}))
	for _, dir := range dirs {
		must(t, dir.close())
	}
	c.startAll()
	c.wantEqualStates()
	if got := c.nodes[2].Status(t.Context()).ClusterID; got != formed.Cluster {
		t.Errorf("the cluster is %s, want %s", got, formed.Cluster)
	}
}
