package commands

import (
	"raftmq/internal/attr"
	"raftmq/internal/pack"
)

// maxListed bounds the users or groups that one command names.
const maxListed = 1024

// SetAuthority is SET AUTHREC and DELETE AUTHREC. Its Name is the profile:
// attr.SelfProfile or attr.ClassProfile for the queue manager.
type SetAuthority struct {
	Admin
	Class       attr.Class
	Principals  []string
	Groups      []string
	Remove, Add attr.Authority // in that order
	Delete      bool           // the records go, so that a wider profile applies again
	IgnoreState bool           // with Delete: succeed when there are none
}

// RuleAction is the ACTION of SET CHLAUTH.
type RuleAction uint8

// The actions.
const (
	AddRule RuleAction = iota
	ReplaceRule
	RemoveRule
	RemoveAllRules
)

// SetChannelRule is SET CHLAUTH. Its Name is the channel profile, and its Settings
// always have an attr.RuleType.
type SetChannelRule struct {
	Admin
	Action   RuleAction
	Settings attr.Settings
}

// Refresh is REFRESH SECURITY. It changes nothing, since nothing is cached.
type Refresh struct {
	Admin
}

func (*SetAuthority) Kind() Kind   { return KindSetAuthority }
func (*SetChannelRule) Kind() Kind { return KindSetChannelRule }
func (*Refresh) Kind() Kind        { return KindRefresh }

func (s *SetAuthority) fields(c *pack.Codec) {
	s.Admin.fields(c)
	pack.String(c, 8, &s.Class)
	pack.Strings(c, 9, &s.Principals, maxListed)
	pack.Strings(c, 10, &s.Groups, maxListed)
	pack.Uint(c, 11, &s.Remove)
	pack.Uint(c, 12, &s.Add)
	pack.Bool(c, 13, &s.Delete)
	pack.Bool(c, 14, &s.IgnoreState)
}

func (s *SetChannelRule) fields(c *pack.Codec) {
	s.Admin.fields(c)
	pack.Uint(c, 8, &s.Action)
	s.Settings.Pack(c, 9)
}
