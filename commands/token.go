package commands

import (
	"time"

	"raftmq/internal/pack"
)

// TokenLifetime is how long a login token stands for its user's password.
const TokenLifetime = 120 * time.Minute

// SetToken gives a user a login token, or ends one. A node makes it for a client that
// it has judged, and may repeat it. The log has only the token's hash.
type SetToken struct {
	User string
	Hash SecretHash
	End  bool
	// Password is as in Login. If it has been changed since, no token is given.
	Password uint64
	Node     string
	Address  string
}

func (*SetToken) Kind() Kind { return KindSetToken }

func (t *SetToken) fields(c *pack.Codec) {
	pack.String(c, 1, &t.User)
	pack.Fixed(c, 2, t.Hash[:])
	pack.Bool(c, 3, &t.End)
	pack.Uint(c, 4, &t.Password)
	pack.String(c, 5, &t.Node)
	pack.String(c, 6, &t.Address)
}
