package attr

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"raftmq/internal/pattern"
)

// AnyAdministrator, in a USERLIST, stands for every administrator.
const AnyAdministrator = "*MQADMIN"

// ruleAttributes has what each type of channel rule takes besides DESCR and WARN.
// The first is the rule's subject.
var ruleAttributes = map[string][]ID{
	"BLOCKUSER":  {UserList},
	"BLOCKADDR":  {AddressList},
	"SSLPEERMAP": {PeerName, IssuerName, Address, UserSource, MCAUser, CheckClient},
	"ADDRESSMAP": {Address, UserSource, MCAUser, CheckClient},
	"USERMAP":    {ClientUser, Address, UserSource, MCAUser, CheckClient},
	"QMGRMAP":    {PartnerName, Address, UserSource, MCAUser},
}

// RuleSubject returns the attribute that says whom a rule is about, or nil if its
// settings have no valid TYPE.
func RuleSubject(settings Settings) *Def {
	ruleType, _ := settings.Lookup(RuleType)
	if ids := ruleAttributes[ruleType.Text]; ids != nil {
		return ChannelRule.Attr(ids[0])
	}
	return nil
}

// RuleTakes reports whether a rule of that TYPE has the attribute.
func RuleTakes(ruleType string, id ID) bool {
	return slices.Contains([]ID{RuleType, Descr, Warn, AlteredDate, AlteredTime}, id) || slices.Contains(ruleAttributes[ruleType], id)
}

// CheckChannelProfile says why profile cannot name the channels of a rule.
func CheckChannelProfile(profile string) error {
	if len(profile) > MaxChannelNameLength || !genericName(profile) {
		return fmt.Errorf("a channel profile has 1 to %d characters from A-Z a-z 0-9 . / _ %% and *", MaxChannelNameLength)
	}
	return nil
}

// CheckRule says why a SET CHLAUTH makes no sense. One that is removing rules need
// not be a whole rule, since ACTION(REMOVEALL) gives only the TYPE. Any attribute
// may be given its default, as a dump does.
func CheckRule(profile string, settings Settings, removing bool) error {
	if err := CheckChannelProfile(profile); err != nil {
		return err
	}
	subject := RuleSubject(settings)
	if subject == nil {
		return fmt.Errorf("a channel rule needs a TYPE: %s", ChannelRule.Attr(RuleType).Expects())
	}
	get := func(id ID) string { return settings.Get(ChannelRule, id).Text }
	ruleType := get(RuleType)
	for i, s := range settings {
		if slices.ContainsFunc(settings[:i], func(earlier Setting) bool { return earlier.ID == s.ID }) {
			return fmt.Errorf("the attribute %d is given twice", s.ID)
		}
		if err := checkRuleSetting(ruleType, s); err != nil {
			return err
		}
	}
	switch {
	case subject.ID == AddressList && profile != "*":
		return errors.New("TYPE(BLOCKADDR) covers every channel: write CHLAUTH('*'), or use TYPE(ADDRESSMAP) with USERSRC(NOACCESS)")
	case removing:
		return nil
	case get(subject.ID) == "":
		return fmt.Errorf("TYPE(%s) needs %s", ruleType, subject.Keyword)
	case subject.Kind == List:
		return nil
	}
	switch source := get(UserSource); {
	case source == "MAP" && get(MCAUser) == "":
		return errors.New("USERSRC(MAP), the default, needs MCAUSER: give one, or USERSRC(CHANNEL) or USERSRC(NOACCESS)")
	case source != "MAP" && get(MCAUser) != "":
		return fmt.Errorf("MCAUSER goes with USERSRC(MAP), not USERSRC(%s)", source)
	case source != "NOACCESS" && get(Warn) == Yes.Text:
		return errors.New("WARN(YES) goes only with a rule that blocks, such as USERSRC(NOACCESS)")
	case source == "NOACCESS" && get(CheckClient) != ChannelRule.Attr(CheckClient).Default.Text:
		return errors.New("CHCKCLNT does not go with USERSRC(NOACCESS), which admits nobody")
	}
	return nil
}

func checkRuleSetting(ruleType string, s Setting) error {
	def := ChannelRule.Attr(s.ID)
	switch {
	case def == nil || def.ReadOnly:
		return fmt.Errorf("the attribute %d cannot be set on a channel rule", s.ID)
	case s.Value == def.Default:
		return nil
	case !RuleTakes(ruleType, s.ID):
		return fmt.Errorf("%s does not go with TYPE(%s)", def.Keyword, ruleType)
	}
	if err := def.CheckForm(s.Value.Text); err != nil {
		return fmt.Errorf("%s is not valid: %w", def.Keyword, err)
	}
	if !def.Allows(s.Value) {
		return fmt.Errorf("%s takes %s", def.Keyword, def.Expects())
	}
	return nil
}

func genericName(name string) bool { return ValidName(strings.ReplaceAll(name, "*", "_")) }

// The forms of the attributes that hold patterns or users.

func addressPattern(text string) error { return pattern.Address(text).Check() }
func namePattern(text string) error    { return pattern.Name(text).Check() }
func dnPattern(text string) error      { return pattern.DN(text).Check() }

func qmgrPattern(text string) error {
	if !genericName(text) {
		return errors.New("a queue manager's name has only A-Z a-z 0-9 . / _ %, and here *")
	}
	return nil
}

func oneUser(text string) error {
	if strings.ContainsAny(text, "*,") || text != strings.TrimSpace(text) {
		return errors.New("a user's name has no * or comma, and no blank at either end")
	}
	return namePattern(text)
}

func blockedUser(text string) error {
	if text == AnyAdministrator {
		return nil
	}
	return oneUser(text)
}
