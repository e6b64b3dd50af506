package fsm

import (
	"bytes"
	"crypto/sha256"
	"fmt"

	"github.com/tidwall/btree"

	"raftmq/commands"
	"raftmq/internal/attr"
	"raftmq/mq"
)

// usedKey is an idempotency key that has taken effect.
type usedKey struct {
	hash    keyHash
	expires int64
	msgID   mq.ID // of the put
}

// keyHash stands for a key within its scope, at a fixed size.
type keyHash [20]byte

// keyring holds the used keys. They need no tick to expire: one that is out of
// date is ignored, and any later entry sweeps it away.
type keyring struct {
	byHash, byExpiry *btree.BTreeG[*usedKey]
}

func newKeyring() keyring {
	hashBefore := func(a, b *usedKey) bool { return bytes.Compare(a.hash[:], b.hash[:]) < 0 }
	return keyring{newTree(hashBefore), newTree(func(a, b *usedKey) bool {
		return a.expires < b.expires || a.expires == b.expires && hashBefore(a, b)
	})}
}

func (k keyring) add(key *usedKey) {
	if old, replaced := k.byHash.Set(key); replaced {
		k.byExpiry.Delete(old)
	}
	k.byExpiry.Set(key)
}

// expireOne drops the oldest key, if its time has come.
func (k keyring) expireOne(clock int64) bool {
	oldest, ok := k.byExpiry.Min()
	if ok = ok && oldest.expires <= clock; ok {
		k.byExpiry.Delete(oldest)
		k.byHash.Delete(oldest)
	}
	return ok
}

// checkKey returns the key's earlier use, or else a use for the caller to
// complete and pass to useKey. Both are nil when there is no key. A key is its
// user's own, and for a put its destination's, so that none can suppress
// another's message.
func (m *machine) checkKey(c *connection, owner *qmgr, scope, key string) (earlier, fresh *usedKey, refused *refusal) {
	if key == "" {
		return nil, nil, nil
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %d:%s %d:%s %s", owner.id, len(c.user), c.user, len(scope), scope, key))
	fresh = &usedKey{hash: keyHash(sum[:]), expires: m.expiresAfter(tenths(c.qmgr.get(attr.KeyLifetime)))}
	if earlier, ok := m.keys.byHash.Get(fresh); ok && earlier.expires > m.clock {
		m.outcome.Status = Duplicate
		return earlier, nil, nil
	}
	if m.keys.byHash.Len() >= maxKeys {
		return nil, nil, &refusal{Reason: mq.ResourceProblem, Cause: commands.CauseTooManyKeys, Limit: maxKeys}
	}
	return nil, fresh, nil
}

func (m *machine) useKey(fresh *usedKey, msgID mq.ID) {
	if fresh != nil {
		fresh.msgID = msgID
		m.keys.add(fresh)
	}
}
