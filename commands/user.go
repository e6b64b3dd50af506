package commands

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"raftmq/internal/pack"
	"raftmq/mq"
)

// AdminGroup is the group whose members may do everything.
const AdminGroup = "mqm"

// Limits on users.
const (
	MaxUserNameBytes = 128 // of a user or a group
	MaxGroups        = 64  // for one user
	MaxPasswordBytes = 1024
)

// UserAction is what becomes of a user.
type UserAction uint8

// The actions.
const (
	AddUser UserAction = iota
	AlterUser
	RemoveUser // and end its connections
)

// UserChange is what ChangeUser and SetUser share.
type UserChange struct {
	Action UserAction
	Name   string
	// NoPassword takes the password away, so that only a certificate logs in.
	NoPassword bool
	Groups     []string
	SetGroups  bool // Groups replaces those that the user has; always so for a new one
}

// ChangeUser adds, alters or removes a user. It never reaches the log: the door
// hashes the password, and logs a SetUser.
type ChangeUser struct {
	UserChange
	Password string // blank leaves it as it is
}

// SetUser is ChangeUser as the log holds it.
type SetUser struct {
	UserChange
	Verifier string // a salted hash of the password; blank leaves it as it is
}

func (*ChangeUser) Kind() Kind { return KindChangeUser }
func (*SetUser) Kind() Kind    { return KindSetUser }

func (u *UserChange) fields(c *pack.Codec) {
	pack.Uint(c, 1, &u.Action)
	pack.String(c, 2, &u.Name)
	pack.Bool(c, 3, &u.NoPassword)
	pack.Strings(c, 4, &u.Groups, maxListed)
	pack.Bool(c, 5, &u.SetGroups)
}

func (u *ChangeUser) fields(c *pack.Codec) {
	u.UserChange.fields(c)
	pack.String(c, 8, &u.Password)
}

func (u *SetUser) fields(c *pack.Codec) {
	u.UserChange.fields(c)
	pack.String(c, 8, &u.Verifier)
}

// ValidUserName reports whether name can name a user or a group.
func ValidUserName(name string) bool {
	return name != "" && len(name) <= MaxUserNameBytes && utf8.ValidString(name) && name == strings.TrimSpace(name) &&
		!strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) || strings.ContainsRune(",*:", r) })
}

// CheckUserName refuses what cannot name a user or a group.
func CheckUserName(what, name string) *Refusal {
	if !ValidUserName(name) {
		return Refusef(mq.ObjectNameError, "%.64q cannot name a %s: give up to %d bytes of printable text, without , * or : and with no blank at either end",
			name, what, MaxUserNameBytes)
	}
	return nil
}

func checkChangeUser(u *ChangeUser) *Refusal {
	switch {
	case u.Action > RemoveUser:
		return Refusef(mq.OptionsError, "a user is added, altered or removed")
	case len(u.Password) > MaxPasswordBytes:
		return Refusef(mq.OptionsError, "a password may have %d bytes at most", MaxPasswordBytes)
	case u.Password != "" && u.NoPassword:
		return Refusef(mq.OptionsError, "set a password or take it away, not both")
	case len(u.Groups) > MaxGroups:
		return Refusef(mq.OptionsError, "a user may be in %d groups at most", MaxGroups)
	}
	for _, group := range u.Groups {
		if refusal := CheckUserName("group", group); refusal != nil {
			return refusal
		}
	}
	return CheckUserName("user", u.Name)
}
