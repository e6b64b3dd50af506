package fsm

import (
	"cmp"
	"net/netip"

	"raftmq/commands"
	"raftmq/internal/attr"
	"raftmq/internal/pattern"
	"raftmq/mq"
)

// pass is what a login has established.
type pass struct {
	user       string // whose authority counts, and who is on record
	proven     string // the user or certificate that the client proved to be
	byPassword bool
	// trusted says that nothing had to be proved: the client came by bindings, or
	// from nearby while there were no users. It is an administrator.
	trusted bool
	// byChannel says that user is a channel's MCAUSER, which never makes an administrator.
	byChannel bool
}

// applicant is a client at the gate of one queue manager.
type applicant struct {
	commands.Login
	qmgr    *qmgr
	name    string  // that it goes by, until it is mapped to another
	partner string  // the queue manager that it says it is
	warned  *object // a rule with WARN(YES) that would have kept it out
}

func (m *machine) demandsProof(login *commands.Login) bool { return m.users.Len() > 0 || login.Remote }

// loginFailed is the same whatever was wrong.
func loginFailed() *refusal { return &refusal{Reason: mq.NotAuthorized, Cause: commands.CauseLogin} }

func (m *machine) isFirstAdmin(login *commands.Login) bool {
	return login.FirstAdmin && !login.Partner && m.users.Len() == 0 && commands.ValidUserName(login.CommonName)
}

// authenticate checks a client's credentials. Without good ones the pass is zero.
func (m *machine) authenticate(name string, login *commands.Login) pass {
	named, _ := m.users.Get(name)
	_, certified := m.users.Get(login.CommonName)
	switch {
	case m.isFirstAdmin(login):
		return pass{user: login.CommonName, proven: login.CommonName}
	case !m.demandsProof(login):
		return pass{user: name, trusted: true}
	case login.WrongPassword || login.Password != 0:
		if named != nil && named.serial == login.Password && !login.WrongPassword {
			return pass{user: name, proven: name, byPassword: true}
		}
	case certified && (named == nil || name == login.CommonName):
		// A name that is no user's is only what the client's own system calls it.
		return pass{user: login.CommonName, proven: login.CommonName}
	}
	return pass{}
}

// logIn judges a client, and changes nothing. What does not depend on its password
// comes first, so that a client that is kept out cannot try passwords.
func (m *machine) logIn(a *applicant) (pass, *refusal) {
	if a.Bindings {
		return pass{user: a.name, trusted: true}, nil
	}
	if a.Partner {
		return m.logInPartner(&a.Login)
	}
	p := m.authenticate(a.name, &a.Login)
	a.name = cmp.Or(p.user, a.name)
	ch, _ := a.qmgr.channels.Get(channelOf(&a.Login))
	if ch == nil || ch.typ != attr.ServerConn || ch.name == autoChannels[ch.typ] {
		return p, &refusal{Reason: mq.UnknownChannelName, Cause: commands.CauseLogin, Object: a.Channel, Other: a.qmgr.name}
	}
	if ch.stopped {
		return p, &refusal{Reason: mq.ChannelNotAvailable, Cause: commands.CauseReceiver, Object: ch.name, Other: a.qmgr.name}
	}
	rule, refused := a.approach(ch)
	if refused != nil {
		return p, refused
	}
	mapped := mappedUser(rule)
	if p == (pass{}) {
		if mapped == "" || !rule.is(attr.RuleType, "SSLPEERMAP") || a.WrongPassword || a.Password != 0 {
			return p, loginFailed()
		}
		p.proven = a.Subject
	}
	m.adopt(a, &p, ch, mapped)
	// A trusted client that a channel has renamed is judged by its new name.
	privileged := m.isPrivileged(p.user) || p.user == a.name && (p.trusted || m.isFirstAdmin(&a.Login))
	return p, cmp.Or(a.checkUser(ch, p.user, privileged), a.checkPassword(ch, rule, &p, privileged))
}

// logInPartner lets the sender of a channel as far as its receiver, which decides.
func (m *machine) logInPartner(login *commands.Login) (pass, *refusal) {
	if m.demandsProof(login) && login.Subject == "" {
		return pass{}, &refusal{Reason: mq.NotAuthorized, Cause: commands.CausePartner}
	}
	return pass{user: login.Subject, proven: login.Subject, trusted: !m.demandsProof(login)}, nil
}

func channelOf(login *commands.Login) string { return cmp.Or(login.Channel, commands.DefaultChannel) }

// isPrivileged is IBM's *MQADMIN.
func (m *machine) isPrivileged(name string) bool {
	return name == commands.AdminGroup || m.identity(name).admin
}

// adopt settles the user that a client acts as. Only a rule can raise it to an
// administrator: scripts often leave MCAUSER('mqm') on a channel that is open to all.
func (m *machine) adopt(a *applicant, p *pass, ch *channel, mapped string) {
	fixed := ch.get(attr.MCAUser).Text
	switch {
	case p.byPassword && a.qmgr.connectionAuth(attr.AdoptContext) == attr.Yes:
	case mapped != "":
		p.user = mapped
	case fixed != "" && fixed != p.user && (p.trusted || !m.isPrivileged(fixed)):
		p.user, p.byChannel = fixed, true
	}
}

// connectionAuth returns an attribute of the AUTHINFO that CONNAUTH names, if any.
func (qm *qmgr) connectionAuth(id attr.ID) attr.Value {
	if info, ok := qm.stored(attr.AuthInfoClass).Get(qm.get(attr.ConnectionAuth).Text); ok {
		return info.get(id)
	}
	return attr.Value{}
}

// checkPassword applies CHCKCLNT, which can only ask for more than the server does.
func (a *applicant) checkPassword(ch *channel, rule *object, p *pass, privileged bool) *refusal {
	checks := []attr.Value{a.qmgr.connectionAuth(attr.CheckClient)}
	if rule != nil {
		checks = append(checks, rule.get(attr.CheckClient))
	}
	for _, check := range checks {
		if !p.byPassword && (check.Text == "REQUIRED" || check.Text == "REQDADM" && privileged) {
			return &refusal{Reason: mq.NotAuthorized, Cause: commands.CausePasswordRequired, Object: ch.name, Other: check.Text}
		}
	}
	return nil
}

// approach applies what a channel and the rules ask of a socket, and returns the
// mapping rule that fits it, if any.
func (a *applicant) approach(ch *channel) (*object, *refusal) {
	if refused := cmp.Or(a.checkAddress(ch), ch.checkSocket(&a.Origin)); refused != nil {
		return nil, refused
	}
	return a.mapping(ch)
}

func (ch *channel) checkSocket(origin *commands.Origin) *refusal {
	refuse := func(reason mq.Reason, cause commands.Cause, other string) *refusal {
		return &refusal{Reason: reason, Cause: cause, Object: ch.name, Other: other}
	}
	cipher, peer := ch.get(attr.CipherSpec).Text, ch.get(attr.PeerName).Text
	switch obstacle := ch.obstacle(cipher != ""); {
	case obstacle != "":
		return refuse(mq.NotAuthorized, commands.CauseExit, obstacle)
	case origin.Subject != "" && ch.obstacle(true) != "":
		// A certificate counts on a channel without SSLCIPH too.
		return refuse(mq.NotAuthorized, commands.CauseCertificate, ch.obstacle(true))
	case cipher != "" && origin.TLS < attr.LeastTLS(cipher):
		return refuse(mq.TLSError, commands.CauseChannel, cipher)
	case cipher != "" && ch.is(attr.ClientAuth, "REQUIRED") && origin.Subject == "":
		return refuse(mq.TLSError, commands.CauseRequired, "")
	case peer != "" && (origin.Subject == "" || !pattern.DN(peer).Match(origin.Subject)):
		return refuse(mq.NotAuthorized, commands.CausePeerName, origin.Subject)
	}
	return nil
}

// admitPartner returns the user that a receiver puts as, or "" if it is trusted.
// It never reads the name that the sender gives as proof.
func (m *machine) admitPartner(c *connection, ch *channel, from string) (user string, refused *refusal) {
	if c.login.Bindings {
		return "", nil
	}
	a := applicant{Login: c.login, qmgr: ch.qmgr, partner: from}
	rule, refused := a.approach(ch)
	m.noteWarning(&a, ch.name)
	if refused != nil || c.trusted {
		return "", refused
	}
	vouched := ch.get(attr.PeerName).Text != "" || rule != nil && rule.get(attr.PeerName).Text != ""
	if user = cmp.Or(mappedUser(rule), ch.get(attr.MCAUser).Text); !vouched || user == "" {
		return "", &refusal{Reason: mq.NotAuthorized, Cause: commands.CauseReceiver, Object: ch.name, Other: c.login.Subject}
	}
	return user, nil
}

// tally names a set of a queue manager's connections that has a limit.
type tally struct {
	user, channel, host string
	client              commands.ClientID
}

func hostOf(address string) string {
	if parsed, err := netip.ParseAddrPort(address); err == nil {
		return parsed.Addr().Unmap().String()
	}
	return address
}

// tallies gives the connection's sets: its user's, its channel's, its host's on
// that channel, and its client id's. One that does not apply is zero.
func (c *connection) tallies() (sets [4]tally) {
	sets[3].client = c.client
	if sets[0].user = c.proven; !c.login.Bindings && !c.login.Partner {
		sets[1].channel = channelOf(&c.login)
		sets[2] = tally{channel: sets[1].channel, host: "at " + hostOf(c.login.Address)}
	}
	return sets
}

func (c *connection) count(change int) {
	c.qmgr.connections += change
	for _, set := range c.tallies() {
		if c.qmgr.tallies[set] += change; c.qmgr.tallies[set] == 0 {
			delete(c.qmgr.tallies, set)
		}
	}
}

// checkClientID refuses a new connection whose client id it or another wants alone.
func (c *connection) checkClientID() *refusal {
	taken := func(sole bool) bool {
		return c.qmgr.tallies[tally{client: commands.ClientID{ID: c.client.ID, Sole: sole}}] > 0
	}
	if c.client.ID != "" && (taken(true) || c.client.Sole && taken(false)) {
		return &refusal{Reason: mq.ClientIDInUse, Object: c.client.ID}
	}
	return nil
}

// checkTallies refuses a new connection that would be one too many.
func (c *connection) checkTallies() *refusal {
	qm, sets := c.qmgr, c.tallies()
	if limit := qm.get(attr.MaxUserConnections).Int; c.proven != "" && int64(qm.tallies[sets[0]]) >= limit {
		return &refusal{Reason: mq.MaxConnectionsReached, Cause: commands.CauseUser, Object: c.proven, Limit: limit}
	}
	ch, named := qm.channels.Get(sets[1].channel)
	for i, id := range []attr.ID{attr.MaxInstances, attr.MaxClientInstances} {
		if named && int64(qm.tallies[sets[1+i]]) >= ch.get(id).Int {
			return &refusal{Reason: mq.ChannelNotAvailable, Cause: commands.CauseInstances, Object: ch.name, Other: ch.typ.Attr(id).Keyword, Limit: ch.get(id).Int}
		}
	}
	return nil
}
