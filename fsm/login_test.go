package fsm

import (
	"cmp"
	"crypto/tls"
	"strconv"
	"strings"

	"raftmq/commands"
	"raftmq/internal/attr"
)

// usualLogin is how a script's client connects unless it logs in itself: "root" by
// bindings, and a user with its password.
func (s *script) usualLogin(user string) commands.Login {
	_, serial := s.m.Verifier(user)
	return commands.Login{Origin: commands.Origin{Bindings: user == "root"}, Password: serial}
}

// login gives the client a new connection, as a door that found those facts would.
func (s *script) login(c *scriptClient, st phrase) string {
	s.call(c, &commands.Disconnect{}, "")
	st.words = append([]string{""}, st.words...)
	connect := &c.connect
	connect.Resume, connect.User = false, cmp.Or(st.options["as"], c.user)
	connect.Login = commands.Login{Origin: st.origin(), Channel: st.options["channel"], Partner: st.has("partner"), WrongPassword: st.has("wrong")}
	connect.Client = commands.ClientID{ID: st.options["client"], Sole: st.has("sole")}
	if st.has("password") {
		_, connect.Password = s.m.Verifier(connect.User)
		connect.Password += uint64(st.number("stale"))
	}
	c.seq, c.received, c.inbox = 0, 0, nil
	s.submit(commands.Envelope{Conn: c.id, Command: connect})
	connect.Resume, connect.Password = true, 0
	if welcome := s.inbox(c, st); welcome != "ok" {
		return welcome
	}
	return cmp.Or(s.m.connections[c.id].user, "ok")
}

// origin reads from=HOST, tls=VERSION, cn=NAME for a certificate of the cluster's CA,
// and subject=NAME for another's.
func (st phrase) origin() commands.Origin {
	origin := commands.Origin{
		Address:  cmp.Or(st.options["from"], "127.0.0.1") + ":" + strconv.Itoa(1000+len(st.options)),
		Bindings: st.has("bindings"), Remote: st.has("remote"), FirstAdmin: st.has("first"),
		TLS:     map[string]uint16{"1.2": tls.VersionTLS12, "1.3": tls.VersionTLS13}[st.options["tls"]],
		Subject: st.options["subject"], CommonName: st.options["cn"],
	}
	if origin.CommonName != "" {
		origin.Subject = "CN=" + origin.CommonName
	}
	if origin.Subject != "" {
		origin.TLS, origin.Issuer = cmp.Or(origin.TLS, tls.VersionTLS13), "CN=ca"
	}
	return origin
}

// resume takes the client's connection to a socket with those facts.
func (s *script) resume(c *scriptClient, st phrase) string {
	st.words = append([]string{""}, st.words...)
	connect := c.connect
	connect.Origin, connect.User, connect.Received = st.origin(), cmp.Or(st.options["as"], connect.User), c.received
	s.submit(commands.Envelope{Conn: c.id, Command: &connect})
	return s.inbox(c, st)
}

// changeUser is "user add|alter|remove NAME [nopassword] [groups=a,b]".
func (s *script) changeUser(c *scriptClient, st phrase) string {
	groups, setGroups := st.options["groups"]
	cmd := &commands.SetUser{Verifier: "hash", UserChange: commands.UserChange{
		Action: map[string]commands.UserAction{"alter": commands.AlterUser, "remove": commands.RemoveUser}[st.words[0]],
		Name:   st.words[1], NoPassword: st.has("nopassword"), Groups: strings.FieldsFunc(groups, func(r rune) bool { return r == ',' }), SetGroups: setGroups,
	}}
	if cmd.NoPassword || setGroups && cmd.Action == commands.AlterUser {
		cmd.Verifier = ""
	}
	return s.show(s.call(c, cmd, ""), st)
}

// permit is a call that needs that authority. It answers whether the caller may
// read queue= or topic=.
func (s *script) permit(c *scriptClient, st phrase) string {
	wanted, _ := attr.QMgrClass.Authority(st.words[0])
	caller, refused := s.m.Permit(c.user, s.usualLogin(c.user), wanted)
	if refused != nil {
		return s.show(&commands.Reply{Refusal: refused}, st)
	}
	return strconv.FormatBool(caller.MayRead(st.options["qmgr"], st.options["queue"], st.options["topic"]))
}
