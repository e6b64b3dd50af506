package cluster

import (
	"bytes"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"raftmq/commands"
	"raftmq/fsm"
)

// heldProposal stays in flight until the test sends its result.
type heldProposal struct {
	entry  []byte
	result chan error
}

func (p heldProposal) Error() error { return <-p.result }

// land completes the proposal, and returns its commands' sequence numbers.
func (p heldProposal) land(t *testing.T) (seqs []uint64) {
	entry, err := commands.DecodeEntry(1, p.entry)
	must(t, err)
	for _, envelope := range entry.Commands {
		seqs = append(seqs, envelope.Seq)
	}
	p.result <- nil
	return seqs
}

// heldBatcher returns a batcher whose entries stay in flight until they are landed.
func heldBatcher(t *testing.T) (*batcher, chan heldProposal) {
	proposed := make(chan heldProposal, 16)
	b := newBatcher(newLeaderClock(moment{}, []int64{noon}, 1), func(entry []byte) proposal {
		p := heldProposal{entry, make(chan error, 1)}
		proposed <- p
		return p
	}, func(err error) { t.Error(err) })
	t.Cleanup(b.close)
	return b, proposed
}

func submitPut(s *Session, seq uint64, size int) error {
	return s.Submit(&commands.Envelope{Seq: seq, Command: &commands.Put{Queue: "Q"}, Body: make([]byte, size)})
}

// expectEntries checks how many entries are in flight now, and what each holds as
// they and their successors land.
func expectEntries(t *testing.T, proposed chan heldProposal, inFlight int, entries [][]uint64) {
	t.Helper()
	if len(proposed) != inFlight {
		t.Fatalf("%d entries are in flight, want %d", len(proposed), inFlight)
	}
	for _, want := range entries {
		if got := (<-proposed).land(t); !slices.Equal(got, want) {
			t.Errorf("an entry holds %v, want %v", got, want)
		}
	}
}

func TestOnlyALargeEntryJoinsOneInFlight(t *testing.T) {
	for name, test := range map[string]struct {
		sizes    []int
		inFlight int
		want     [][]uint64
	}{
		"small ones gather":   {[]int{1, 1, 1}, 1, [][]uint64{{1}, {2, 3}}},
		"enough has gathered": {[]int{1, 1, overlapBytes, 1}, 2, [][]uint64{{1}, {2, 3}, {4}}},
	} {
		t.Run(name, func(t *testing.T) {
			b, proposed := heldBatcher(t)
			for i, size := range test.sizes {
				must(t, submitPut(&Session{batcher: b}, uint64(i+1), size))
			}
			expectEntries(t, proposed, test.inFlight, test.want)
		})
	}
}

func TestBatcherHoldsSubmittersBackInOrder(t *testing.T) {
	b, proposed := heldBatcher(t)
	const large = 400 << 10 // two fit in an entry

	// Two go at once and alone, and two gather.
	for seq := range uint64(4) {
		must(t, submitPut(&Session{batcher: b}, seq+1, large))
	}
	// A small one does not overtake the large one that waits before it.
	sessions, results := make([]*Session, 3), make(chan error, 3)
	for i, size := range []int{large, 1, 1} {
		sessions[i] = &Session{batcher: b}
		go func() { results <- submitPut(sessions[i], uint64(5+i), size) }()
		eventually(t, "the submitter waits", func() bool { return sessions[i].blocked.Load() == 1 })
	}
	sessions[1].Detach(false)
	if err := <-results; !errors.Is(err, ErrClosed) {
		t.Errorf("a detached submitter got %v", err)
	}
	b.own(commands.Envelope{Seq: 99, Command: &commands.EndLease{}})
	expectEntries(t, proposed, maxInFlight, [][]uint64{{1}, {2}, {3, 4, 99}, {5, 7}})
	must(t, errors.Join(<-results, <-results))
}

func TestLeases(t *testing.T) {
	const lease = 10 * time.Second
	for name, test := range map[string]struct {
		eachPass func(*sessionTable, *Session)
		detach   func(*Session)
		pass     time.Duration
		want     int // passes after the first until the lease ends; 0 for never
	}{
		"silent":                  {pass: leaseSweep, want: 100},
		"socket lost":             {pass: leaseSweep, want: 100, detach: func(s *Session) { s.Detach(false) }},
		"closed by the client":    {pass: leaseSweep, want: 20, detach: func(s *Session) { s.Detach(true) }},
		"leader paused each time": {pass: time.Hour, want: 50},
		"pinging":                 {pass: leaseSweep, eachPass: func(_ *sessionTable, s *Session) { s.Heard() }},
		"held back":               {pass: leaseSweep, eachPass: func(_ *sessionTable, s *Session) { s.blocked.Store(1) }},
		"new socket on its way":   {pass: leaseSweep, eachPass: func(t *sessionTable, s *Session) { t.expect(2, &Session{conn: s.conn}) }},
	} {
		t.Run(name, func(t *testing.T) {
			table, s := newSessionTable(), &Session{conn: 7, sink: make(testSink, 1), batcher: new(batcher)}
			table.expect(1, s)
			table.route(&fsm.Effects{
				Connections: []fsm.Connection{{ID: 7, Epoch: 3, Lease: lease}},
				Replies:     []commands.Reply{{Conn: 7, Kind: commands.Welcome, Seq: 1}},
			})
			if test.detach != nil {
				test.detach(s)
			}
			got := 0
			for pass := range 300 {
				if test.eachPass != nil {
					test.eachPass(table, s)
				}
				for _, end := range table.sweep(test.pass) {
					if got != 0 || end.Conn != 7 || end.Command.(*commands.EndLease).Epoch != 3 {
						t.Fatalf("pass %d proposed %+v", pass, end)
					}
					got = pass
				}
			}
			if got != test.want {
				t.Errorf("the lease ended at pass %d, want %d", got, test.want)
			}
		})
	}
}

func TestSurvivorsRankByLogThenName(t *testing.T) {
	survivor := func(name string, term, lastTerm, lastIndex, lostTerm uint64) report {
		return report{Status: MemberStatus{Name: name, Term: term, LastIndex: lastIndex}, LastTerm: lastTerm, LostTerm: lostTerm}
	}
	own := survivor("n2", 5, 5, 10, 5)
	for name, test := range map[string]struct {
		other report
		want  tally
	}{
		"equal log, lower name":    {survivor("n1", 5, 5, 10, 5), tally{agreed: 2, rank: 1}},
		"equal log, higher name":   {survivor("n3", 5, 5, 10, 5), tally{agreed: 2}},
		"longer log":               {survivor("n3", 5, 5, 11, 5), tally{agreed: 2, rank: 1}},
		"longer log of older term": {survivor("n1", 5, 4, 11, 5), tally{agreed: 2}},
		"lost an earlier leader":   {survivor("n1", 5, 5, 10, 4), tally{agreed: 1, undecided: 1}},
		"in a later term":          {survivor("n1", 6, 5, 10, 5), tally{agreed: 1, superseded: true}},
		"standing already":         {report{Status: MemberStatus{Term: 5, Role: roleCandidate}, LostTerm: 5}, tally{agreed: 1, superseded: true}},
		"abstains":                 {report{Abstains: true, LostTerm: 5}, tally{agreed: 1}},
	} {
		if got := countSurvivors(5, own, []report{test.other}); got != test.want {
			t.Errorf("%s: got %+v, want %+v", name, got, test.want)
		}
	}
}

func TestUpgradeNeedsEveryMember(t *testing.T) {
	current, older := finding{report: report{Rules: fsm.Rules}}, finding{report: report{Rules: fsm.Rules - 1}}
	if rules, ok := (poll{current, current}).upgrade(3, fsm.Rules-1); !ok || rules != fsm.Rules {
		t.Errorf("with every member ready: %d, %v", rules, ok)
	}
	for _, peers := range []poll{{current}, {current, older}} {
		if _, ok := peers.upgrade(3, fsm.Rules-1); ok {
			t.Errorf("upgraded with %+v", peers)
		}
	}
}

func TestFormingNeedsTheSamePeers(t *testing.T) {
	config := Config{Name: "n1", Peers: []Peer{{"n1", "a:1"}, {"n2", "a:2"}, {"n3", "a:3"}}}
	findings := []finding{
		{peer: config.Peers[1], report: report{Identity: identity{ID: "n2/b"}, Peers: config.Peers}},
		{peer: config.Peers[2], report: report{Identity: identity{ID: "n3/c"}, Peers: config.Peers[1:]}},
	}
	if self, waiting := decideForming("n1/a", config, findings); self.formed() || !strings.Contains(waiting, "n3 lists other peers") {
		t.Errorf("got %+v, %q", self, waiting)
	}
	config.Peers = config.Peers[:2]
	findings[0].report.Peers = config.Peers
	if self, waiting := decideForming("n1/a", config, findings[:1]); self.formed() || !strings.Contains(waiting, "1, 3 or 5 nodes") {
		t.Errorf("two nodes got %+v, %q", self, waiting)
	}
}

func FuzzReadHandshake(f *testing.F) {
	f.Add([]byte(handshakeMagic + "\x00\x00\x00\x0f" + `{"kind":"raft"}`))
	f.Add([]byte(handshakeMagic + "\xff\xff\xff\xff"))
	f.Fuzz(func(t *testing.T, data []byte) {
		var first, second hello
		if readHandshake(bytes.NewReader(data), &first) != nil {
			return
		}
		var again bytes.Buffer
		must(t, writeHandshake(&again, first))
		if again.Len() > maxHandshakeBytes {
			return // escaping has made it longer
		}
		if err := readHandshake(&again, &second); err != nil || !reflect.DeepEqual(first, second) {
			t.Fatalf("%+v came back as %+v, %v", first, second, err)
		}
	})
}
