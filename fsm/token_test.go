package fsm

import (
	"testing"

	"raftmq/commands"
)

func TestTokens(t *testing.T) {
	r := newRig(t, "QM1")
	root := commands.ConnID(1)
	r.apply(commands.Envelope{Conn: root, Command: &commands.Connect{Login: commands.Login{Origin: commands.Origin{Bindings: true}}}})
	var seq uint64
	change := func(action commands.UserAction, verifier string) uint64 {
		seq++
		r.apply(commands.Envelope{Conn: root, Seq: seq, Command: &commands.SetUser{Verifier: verifier, UserChange: commands.UserChange{Action: action, Name: "u"}}})
		_, serial := r.m.Verifier("u")
		return serial
	}
	hash := func(n int) commands.SecretHash { return commands.SecretHash{1, byte(n), byte(n >> 8)} }
	set := func(n int, password uint64, end bool) {
		r.apply(commands.Envelope{Command: &commands.SetToken{User: "u", Hash: hash(n), Password: password, End: end}})
	}
	expect := func(when string, n int, want bool) {
		t.Helper()
		if r.m.HasToken("u", hash(n), r.m.Wall()) != want {
			t.Fatalf("%s, the user's having token %d is not %v", when, n, want)
		}
	}

	set(0, change(commands.AddUser, ""), false)
	expect("with no password", 0, false)
	first := change(commands.AlterUser, "one")
	for n := range maxTokens + 1 {
		set(n, first, false)
	}
	expect("past the limit", 0, false)
	set(maxTokens, first, false)
	expect("after a repeat", 1, true)
	ends := r.m.Wall() + int64(commands.TokenLifetime)
	restored := r.restore(encode(t, r.m.Freeze()))
	if !restored.HasToken("u", hash(maxTokens), ends-1) || restored.HasToken("u", hash(maxTokens), ends) {
		t.Error("a restored token does not last exactly its lifetime")
	}
	set(1, 0, true)
	expect("after its end", 1, false)
	change(commands.AlterUser, "")
	expect("after another change", 2, true)
	second := change(commands.AlterUser, "two")
	expect("with a new password", 2, false)
	set(2, first, false)
	expect("by the old password", 2, false)
	set(2, second, false)
	change(commands.RemoveUser, "")
	change(commands.AddUser, "two")
	expect("as a new user of that name", 2, false)
}
