package cluster

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"sync"
	"sync/atomic"
	"syscall"

	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
)

const (
	stableFormat = 1

	formatKey   = "format"
	identityKey = "identity"
	ballotKey   = "ballot"

	// The keys that Raft uses.
	raftTermKey      = "CurrentTerm"
	raftVoteTermKey  = "LastVoteTerm"
	raftCandidateKey = "LastVoteCand"

	// forgottenCandidate uses up a term's vote: it is nobody's address.
	forgottenCandidate = "(forgotten)"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// ballot is the term and the vote, which are stored as one value so that a
// crash cannot pair a new term with an old candidate.
type ballot struct {
	Term      uint64 `json:"term"`
	VoteTerm  uint64 `json:"vote_term"`
	Candidate string `json:"candidate"`
	// Doubt says what this node has lost, until it catches up with a leader.
	Doubt string `json:"doubt,omitempty"`
}

// stableStore keeps the identity and the ballot in Bolt, each with a
// checksum, and is Raft's StableStore. Readers never wait for a sync.
type stableStore struct {
	bolt    *raftboltdb.BoltStore
	self    atomic.Pointer[identity]
	current atomic.Pointer[ballot]

	writing  sync.Mutex
	voteTerm atomic.Uint64 // the first half of a vote, until Raft names the candidate
}

func openStableStore(path string) (*stableStore, error) {
	format, self, current := stableFormat, new(identity), new(ballot)
	if err := readBolt(path, func(bolt *raftboltdb.BoltStore) error {
		if err := load(bolt, formatKey, &format); err != nil || format != stableFormat {
			return err
		}
		return cmp.Or(load(bolt, identityKey, self), load(bolt, ballotKey, current))
	}); err != nil {
		return nil, err
	}
	if format != stableFormat {
		return nil, fmt.Errorf("it has format %d, which needs a newer raftmq", format)
	}
	// On a full disk the old file will do: the node must start, to serve gets.
	if err := renewBolt(path, func(bolt *raftboltdb.BoltStore) error {
		return cmp.Or(save(bolt, formatKey, format), save(bolt, identityKey, self), save(bolt, ballotKey, current))
	}); err != nil && !errors.Is(err, syscall.ENOSPC) {
		return nil, err
	}
	bolt, err := openBolt(path, false) // which writes once more, and so both meta pages have the values
	if err != nil {
		return nil, err
	}
	s := &stableStore{bolt: bolt}
	s.self.Store(self)
	s.current.Store(current)
	return s, nil
}

func load(bolt *raftboltdb.BoltStore, key string, value any) error {
	stored, err := bolt.Get([]byte(key))
	if errors.Is(err, raftboltdb.ErrKeyNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	end := len(stored) - crc32.Size
	if end < 0 || crc32.Checksum(stored[:end], castagnoli) != binary.BigEndian.Uint32(stored[end:]) {
		return fmt.Errorf("the %s is damaged: its checksum does not match", key)
	}
	return json.Unmarshal(stored[:end], value)
}

func save(bolt *raftboltdb.BoltStore, key string, value any) error {
	data, err := json.Marshal(value)
	if err == nil {
		err = bolt.Set([]byte(key), binary.BigEndian.AppendUint32(data, crc32.Checksum(data, castagnoli)))
	}
	if err != nil {
		return fmt.Errorf("saving the %s in %s: %w", key, stableFile, err)
	}
	return nil
}

func (s *stableStore) identity() identity { return *s.self.Load() }

func (s *stableStore) setIdentity(self identity) error {
	if err := save(s.bolt, identityKey, self); err != nil {
		return err
	}
	s.self.Store(&self)
	return nil
}

func (s *stableStore) ballot() ballot { return *s.current.Load() }

func (s *stableStore) update(change func(*ballot)) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	next := s.ballot()
	change(&next)
	if next == s.ballot() {
		return nil
	}
	// One flipped bit in Bolt's newer meta page undoes its last write. The journal
	// would show that of a term, but not of a vote or a doubt: they go under both.
	copies := 1
	if was := s.ballot(); next.VoteTerm != was.VoteTerm || next.Doubt != was.Doubt {
		copies = 2
	}
	for range copies {
		if err := save(s.bolt, ballotKey, next); err != nil {
			return err
		}
	}
	s.current.Store(&next)
	return nil
}

func (s *stableStore) close() error { return s.bolt.Close() }

func (s *stableStore) SetUint64(key []byte, value uint64) error {
	switch string(key) {
	case raftTermKey:
		return s.update(func(b *ballot) { b.Term = value })
	case raftVoteTermKey:
		s.voteTerm.Store(value)
		return nil
	}
	return unknownKey(key)
}

func (s *stableStore) Set(key, value []byte) error {
	if string(key) != raftCandidateKey {
		return unknownKey(key)
	}
	return s.update(func(b *ballot) { b.VoteTerm, b.Candidate = s.voteTerm.Load(), string(value) })
}

func (s *stableStore) GetUint64(key []byte) (uint64, error) {
	switch string(key) {
	case raftTermKey:
		return s.ballot().Term, nil
	case raftVoteTermKey:
		return s.ballot().VoteTerm, nil
	}
	return 0, unknownKey(key)
}

func (s *stableStore) Get(key []byte) ([]byte, error) {
	if string(key) != raftCandidateKey {
		return nil, unknownKey(key)
	}
	if b := s.ballot(); b.VoteTerm > 0 {
		return []byte(b.Candidate), nil
	}
	return nil, nil
}

func unknownKey(key []byte) error {
	return fmt.Errorf("the stable store has no place for Raft's key %q", key)
}
