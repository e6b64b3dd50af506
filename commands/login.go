package commands

import "raftmq/internal/pack"

// DefaultChannel is the SVRCONN of a client that names none.
const DefaultChannel = "SYSTEM.DEF.SVRCONN"

// MaxNameBytes bounds a certificate's subject or issuer.
const MaxNameBytes = 1024

// Origin is what a node has seen for itself of a client's socket. The zero Origin
// is a plain socket on loopback.
type Origin struct {
	Address string // host:port
	// Bindings is set for the socket in the data directory, and for the broker's own
	// connections. They are always an administrator's.
	Bindings bool
	// Remote says that the client must prove who it is even while there are no users.
	Remote bool
	TLS    uint16 // the version, or zero for plain text

	// Of the client's certificate, once it has been verified; in RFC 2253's form.
	Subject, Issuer string
	// CommonName is the user that the certificate stands for. It is blank unless the
	// cluster's own CA signed it.
	CommonName string
	// FirstAdmin says that the node was told to make CommonName the first user.
	FirstAdmin bool

	// Token is the hash of a login token that the client has shown. The door that checks
	// it sets Password or WrongPassword, and the state machine goes by those.
	Token SecretHash `json:",omitzero"`
}

// Login is what a door has established about a client.
type Login struct {
	Origin
	Channel string // a SVRCONN; blank for DefaultChannel
	// Partner marks the sending end of a channel, from another cluster. It is judged
	// when it opens its receiver, and can do nothing but feed that.
	Partner bool
	// Password is the Serial of the Verifier that the client's password matched.
	Password uint64
	// WrongPassword says that the client gave one, and it did not match.
	WrongPassword bool
}

// Pack declares the login's fields.
func (l *Login) Pack(c *pack.Codec) {
	pack.String(c, 1, &l.Address)
	pack.Bool(c, 2, &l.Bindings)
	pack.Bool(c, 3, &l.Remote)
	pack.Uint(c, 4, &l.TLS)
	pack.String(c, 5, &l.Subject)
	pack.String(c, 6, &l.Issuer)
	pack.String(c, 7, &l.CommonName)
	pack.Bool(c, 8, &l.FirstAdmin)
	pack.String(c, 9, &l.Channel)
	pack.Bool(c, 10, &l.Partner)
	pack.Uint(c, 11, &l.Password)
	pack.Bool(c, 12, &l.WrongPassword)
	pack.Fixed(c, 13, l.Token[:])
}

// Called puts on record a call that a node served or refused outside the log, such
// as a backup. It changes nothing.
type Called struct {
	Call    string
	Detail  string // what was asked, in words
	Node    string
	User    string
	Address string
	Refusal *Refusal // nil if it was allowed
}

func (*Called) Kind() Kind { return KindCalled }

func (d *Called) fields(c *pack.Codec) {
	pack.String(c, 1, &d.Call)
	pack.String(c, 2, &d.Detail)
	pack.String(c, 3, &d.Node)
	pack.String(c, 4, &d.User)
	pack.String(c, 5, &d.Address)
	pack.Pointer(c, 6, &d.Refusal, (*Refusal).Pack)
}
