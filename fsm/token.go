package fsm

import (
	"slices"

	"raftmq/commands"
)

// maxTokens is how many login tokens one user has. One more ends the oldest.
const maxTokens = 256

// token stands for a user's present password, on every node.
type token struct {
	hash    commands.SecretHash
	expires int64 // by the wall clock, since the state clock stands still in an idle cluster
}

func (m *machine) HasToken(name string, hash commands.SecretHash, now int64) bool {
	u, ok := m.users.Get(name)
	return ok && slices.ContainsFunc(u.tokens, func(t token) bool { return t.hash == hash && now < t.expires })
}

func (m *machine) setToken(cmd *commands.SetToken) {
	m.outcome.User = cmd.User
	old, ok := m.users.Get(cmd.User)
	if !ok || !cmd.End && (old.serial == 0 || old.serial != cmd.Password) {
		m.outcome.refuse(loginFailed())
		return
	}
	next := *old
	next.tokens = slices.DeleteFunc(slices.Clone(old.tokens), func(t token) bool { return t.hash == cmd.Hash || t.expires <= m.wall })
	if !cmd.End {
		next.tokens = append(next.tokens, token{cmd.Hash, m.wall + int64(commands.TokenLifetime)})
		next.tokens = next.tokens[max(len(next.tokens)-maxTokens, 0):]
	}
	m.users.Set(next.name, &next)
}
