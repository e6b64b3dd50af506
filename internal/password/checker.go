package password

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"net/netip"
	"runtime"
	"sync"
	"time"

	"raftmq/internal/chans"
)

const (
	// FailureDelay is how long a wrong password takes, whatever was wrong. Meanwhile
	// no other is tried for that user from that address.
	FailureDelay = 500 * time.Millisecond
	// maxWait is how long a password waits for its turn. With FailureDelay it is
	// within the time that a client gives a handshake.
	maxWait = 3 * time.Second
	// maxHashes is how many hashes run at once. They get half of the cores at most.
	maxHashes = 4
	// maxRemembered bounds the cache of good passwords, at about 300 bytes each.
	maxRemembered = 16384
	// ipv6SiteBits is the prefix within which one host can pick its addresses freely.
	ipv6SiteBits = 64
)

// ErrBusy means that a password got no turn, and so was not looked at.
var ErrBusy = errors.New("too many passwords are waiting to be checked; try again")

// Checker is one node's means to hash and check passwords. It is safe for concurrent use.
type Checker struct {
	attempts turns[attempt]
	hashers  turns[netip.Prefix] // so that a source has one place in the line for slots
	slots    chan struct{}
	matches  func(verifier, string) bool

	key  [sha256.Size]byte // of the tags, which are worth nothing outside this process
	mu   sync.Mutex
	good map[string]remembered // by user
}

type attempt struct {
	source netip.Prefix
	user   string
}

// remembered is the password that has matched a verifier.
type remembered struct {
	verifier string
	tag      []byte
}

// NewChecker returns a Checker that remembers nothing yet.
func NewChecker() *Checker {
	c := &Checker{
		slots:   make(chan struct{}, min(max(runtime.GOMAXPROCS(0)/2, 1), maxHashes)),
		matches: verifier.matches, good: map[string]remembered{},
	}
	rand.Read(c.key[:])
	return c
}

// Hash returns a new verifier for a client at address (host:port), or ErrBusy.
func (c *Checker) Hash(ctx context.Context, address, password string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, maxWait)
	defer cancel()
	release, err := c.takeSlot(ctx, sourceOf(address))
	if err != nil {
		return "", err
	}
	defer release()
	return newVerifier(password).String(), nil
}

// Check reports whether the password that a client at address gave for user matches
// stored, which is that user's verifier or blank. Its only error is ErrBusy.
func (c *Checker) Check(ctx context.Context, address, user, password, stored string) (bool, error) {
	waiting, cancel := context.WithTimeout(ctx, maxWait)
	defer cancel()
	// The turn comes before the cache, which would otherwise answer guesses at full speed.
	source := sourceOf(address)
	endTurn, err := c.attempts.take(waiting, attempt{source, user})
	if err != nil {
		return false, err
	}
	given := remembered{stored, c.tag(stored, password)}
	known := c.recall(user, stored)
	if hmac.Equal(known, given.tag) {
		endTurn()
		return true, nil
	}

	// Every failure waits for a slot, even one that needs no hash, so that they all take as long.
	release, err := c.takeSlot(waiting, source)
	if err != nil {
		time.AfterFunc(FailureDelay, endTurn) // missing the cache has told a guesser as much as a failure
		return false, err
	}
	due := time.Now().Add(FailureDelay)
	v, valid := parseVerifier(stored)
	matched := valid && known == nil && c.matches(v, password)
	release()
	if matched {
		c.remember(user, given)
		endTurn()
		return true, nil
	}
	time.AfterFunc(time.Until(due), endTurn) // even if the client does not stay for its answer
	chans.Sleep(ctx, time.Until(due))
	return false, nil
}

func (c *Checker) takeSlot(ctx context.Context, source netip.Prefix) (release func(), err error) {
	endTurn, err := c.hashers.take(ctx, source)
	if err != nil {
		return nil, err
	}
	select {
	case c.slots <- struct{}{}:
		return func() {
			<-c.slots
			endTurn()
		}, nil
	case <-ctx.Done():
		endTurn()
		return nil, ErrBusy
	}
}

func (c *Checker) tag(stored, password string) []byte {
	mac := hmac.New(sha256.New, c.key[:])
	mac.Write([]byte(stored + password))
	return mac.Sum(nil)
}

// recall returns the tag of the password that matches stored, or nil if it is not known.
func (c *Checker) recall(user, stored string) []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	if r := c.good[user]; r.verifier == stored {
		return r.tag
	}
	return nil
}

func (c *Checker) remember(user string, r remembered) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for other := range c.good {
		if len(c.good) < maxRemembered {
			break
		}
		delete(c.good, other)
	}
	c.good[user] = r
}

// sourceOf is zero for all that has no IP address, such as a Unix socket.
func sourceOf(address string) netip.Prefix {
	parsed, _ := netip.ParseAddrPort(address)
	ip := parsed.Addr().Unmap()
	source, _ := ip.Prefix(min(ip.BitLen(), ipv6SiteBits))
	return source
}
