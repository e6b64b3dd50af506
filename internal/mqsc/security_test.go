package mqsc

import (
	"strings"
	"testing"

	"raftmq/commands"
	"raftmq/internal/attr"
	"raftmq/mq"
)

func grant(class attr.Class, profile string, remove, add attr.Authority) *commands.SetAuthority {
	return &commands.SetAuthority{Admin: named(attr.AuthRecord, profile), Class: class, Groups: []string{"g"}, Remove: remove, Add: add}
}

func allOn(class attr.Class) attr.Authority {
	all, _ := class.Authority("ALL")
	return all
}

func channelRule(profile string, action commands.RuleAction, settings ...attr.Setting) *commands.SetChannelRule {
	return &commands.SetChannelRule{Admin: named(attr.ChannelRule, profile), Action: action, Settings: settings}
}

func filtered(t attr.Type, name string, equal ...attr.Setting) *commands.Display {
	c := display(t, name)
	for _, s := range equal {
		c.Where = append(c.Where, commands.Filter{Attr: s.ID, Op: commands.Equal, Value: s.Value})
	}
	return c
}

const (
	onQueue = "SET AUTHREC PROFILE(Q) OBJTYPE(QUEUE) GROUP('g') "
	onRule  = "SET CHLAUTH(C) "
)

var acceptedSecurity = []struct {
	text string
	want commands.AdminCommand
}{
	{"set authrec authadd(put, 'get') group('g') authrmv(set) objtype(queue) profile(app.**)", grant(attr.QueueClass, "APP.**", attr.MaySet, attr.MayPut|attr.MayGet)},
	{onQueue + "AUTHADD(NONE)", grant(attr.QueueClass, "Q", 0, 0)},
	{onQueue + "AUTHADD(ALL,CRT) AUTHRMV(PUT)", grant(attr.QueueClass, "Q", attr.MayPut, allOn(attr.QueueClass)&^attr.MayPut|attr.MayCreate)},
	{onQueue + "AUTHADD(PUT) AUTHRMV(ALL)", grant(attr.QueueClass, "Q", allOn(attr.QueueClass), attr.MayPut)},
	{"SET AUTHREC OBJTYPE(QMGR) GROUP('g') AUTHRMV(ALL)", grant(attr.QMgrClass, "self", allOn(attr.QMgrClass)|ownAuthorities, 0)},
	{"SET AUTHREC PROFILE('**') OBJTYPE(QMGR) GROUP('g') AUTHADD(AUDIT)", grant(attr.QMgrClass, "self", 0, attr.MayAudit)},
	{"SET AUTHREC PROFILE(@class) OBJTYPE(QMGR) GROUP('g') AUTHADD(CRT)", grant(attr.QMgrClass, "@class", 0, attr.MayCreate)},
	{"DELETE AUTHREC PROFILE('t?') OBJTYPE(TOPIC) PRINCIPAL('a', B) GROUP('g') IGNSTATE(YES)", &commands.SetAuthority{
		Admin: named(attr.AuthRecord, "t?"), Class: attr.TopicClass, Principals: []string{"a", "B"}, Groups: []string{"g"}, Delete: true, IgnoreState: true,
	}},
	{"DIS AUTHREC", display(attr.AuthRecord, "")},
	{"DIS AUTHREC OBJTYPE(QMGR)", filtered(attr.AuthRecord, "", word(attr.ObjectType, "QMGR"))},
	{"DIS AUTHREC GROUP('g') PROFILE(A.*)", filtered(attr.AuthRecord, "A.*", word(attr.Entity, "g"), word(attr.EntityType, "GROUP"))},
	{"DIS ENTAUTH PRINCIPAL('a') OBJTYPE(QMGR)", filtered(attr.EntityAuthority, "self", word(attr.ObjectType, "QMGR"), word(attr.Entity, "a"), word(attr.EntityType, "PRINCIPAL"))},
	{"DIS ENTAUTH OBJNAME(Q) GROUP('g') OBJTYPE(QUEUE)", filtered(attr.EntityAuthority, "Q", word(attr.ObjectType, "QUEUE"), word(attr.Entity, "g"), word(attr.EntityType, "GROUP"))},
	{"DELETE QL(A) AUTHREC(NO)", &commands.Delete{Admin: queue("A"), KeepRecords: true}},
	{"DELETE QL(A) AUTHREC(YES)", &commands.Delete{Admin: queue("A")}},

	{"SET CHLAUTH(*) TYPE(BLOCKUSER) USERLIST('a', *MQADMIN) WARN(NO)", channelRule("*", commands.AddRule, word(attr.RuleType, "BLOCKUSER"), word(attr.UserList, "a,*MQADMIN"), word(attr.Warn, "NO"))},
	{"SET CHLAUTH('*') TYPE(BLOCKADDR) ADDRLIST('10.*, ::1') ACTION(REMOVE)", channelRule("*", commands.RemoveRule, word(attr.RuleType, "BLOCKADDR"), word(attr.AddressList, "10.*,::1"))},
	{"SET CHLAUTH(A*B) ADDRESS(*) TYPE(ADDRESSMAP) USERSRC(NOACCESS) MCAUSER(' ') ACTION(REPLACE)", channelRule("A*B", commands.ReplaceRule,
		word(attr.Address, "*"), word(attr.RuleType, "ADDRESSMAP"), word(attr.UserSource, "NOACCESS"), word(attr.MCAUser, ""))},
	{onRule + "TYPE(SSLPEERMAP) SSLPEER('CN=a*,O=b') MCAUSER('a')", channelRule("C", commands.AddRule, word(attr.RuleType, "SSLPEERMAP"), word(attr.PeerName, "CN=a*,O=b"), word(attr.MCAUser, "a"))},
	{onRule + "TYPE(USERMAP) CLNTUSER('a') ACTION(REMOVE)", channelRule("C", commands.RemoveRule, word(attr.RuleType, "USERMAP"), word(attr.ClientUser, "a"))},
	{onRule + "TYPE(QMGRMAP) ACTION(REMOVEALL)", channelRule("C", commands.RemoveAllRules, word(attr.RuleType, "QMGRMAP"))},
	{"DIS CHLAUTH(*) TYPE(ALL)", display(attr.ChannelRule, "*")},
	{"DIS CHLAUTH(C) TYPE(USERMAP)", filtered(attr.ChannelRule, "C", word(attr.RuleType, "USERMAP"))},

	{"DEF CHL(C) CHLTYPE(SVRCONN) MCAUSER('a') MAXINST(2)", &commands.Define{Admin: named(attr.ServerConn, "C"), Settings: attr.Settings{word(attr.MCAUser, "a"), number(attr.MaxInstances, 2)}}},
	{"DEF AUTHINFO(A) CHCKCLNT(REQUIRED) AUTHTYPE(IDPWOS)", &commands.Define{Admin: named(attr.OSAuthInfo, "A"), Settings: attr.Settings{word(attr.CheckClient, "REQUIRED")}}},
	{"DELETE AUTHINFO(A)", &commands.Delete{Admin: named(attr.AnyAuthInfo, "A")}},
	{"DIS AUTHINFO(*) AUTHTYPE OCSPURL", display(attr.AnyAuthInfo, "*", attr.ResponderURL)},
	{"DIS AUTHINFO(*) AUTHTYPE(OCSP)", display(attr.OCSPAuthInfo, "*")},
	{"dis user(Ann@example.com) groups", display(attr.User, "Ann@example.com", attr.Groups)},
	{"DIS USER(*)", display(attr.User, "*")},
	{"refresh security", &commands.Refresh{Admin: commands.Admin{Type: attr.Security, Note: noEffectNote + "REFRESH SECURITY."}}},
	{"REFRESH SECURITY(*) TYPE(CONNAUTH)", &commands.Refresh{Admin: commands.Admin{Type: attr.Security, Note: noEffectNote + "REFRESH SECURITY."}}},
}

var refusedSecurity = []struct {
	text        string
	reason      mq.Reason
	token, says string
}{
	{"SET QL(A)", syntax, "QL", "use CHLAUTH or AUTHREC"},
	{"SET AUTHREC(Q)", syntax, "AUTHREC(Q)", "takes no name"},
	{"SET AUTHREC PROFILE(Q) GROUP(G) AUTHADD(PUT)", syntax, "", "needs OBJTYPE"},
	{"SET AUTHREC OBJTYPE(QUEUE) GROUP(G) AUTHADD(PUT)", syntax, "", "needs PROFILE"},
	{"DELETE AUTHREC PROFILE(Q) OBJTYPE(QUEUE)", syntax, "", "needs PRINCIPAL or GROUP"},
	{"DELETE AUTHREC PROFILE(A**) OBJTYPE(QUEUE)", value, "A**", "whole qualifier"},
	{"SET AUTHREC GROUP('a*')", value, "'a*'", "cannot name a group"},
	{onQueue, syntax, "", "needs AUTHADD or AUTHRMV"},
	{onQueue + "AUTHADD()", syntax, "AUTHADD()", "needs authorities"},
	{onQueue + "AUTHADD(PUT,PUB)", value, "PUB", "not an authority on OBJTYPE(QUEUE): use BROWSE"},
	{onQueue + "AUTHADD(DSP) AUTHRMV(ALLADM)", value, "", "both have DSP"},
	{onQueue + "AUTHADD(ALL) AUTHRMV(ALL)", value, "", "both have"},
	{"DIS AUTHREC PRINCIPAL(A) GROUP(G)", syntax, "", "one PRINCIPAL or one GROUP"},
	{"DIS ENTAUTH PRINCIPAL(A) OBJTYPE(QUEUE)", syntax, "", "OBJNAME"},

	{"SET CHLAUTH(A?) TYPE(USERMAP)", value, "A?", "a channel profile has"},
	{onRule + "USERLIST(A)", syntax, "", "needs TYPE"},
	{onRule + "TYPE(BLOCKUSER)", value, "", "needs USERLIST"},
	{onRule + "TYPE(BLOCKUSER) USERLIST(A, 'b*')", value, "'b*'", "has no *"},
	{onRule + "TYPE(BLOCKUSER) USERLIST(A) ADDRESS(*)", value, "", "ADDRESS does not go with TYPE(BLOCKUSER)"},
	{onRule + "TYPE(BLOCKADDR) ADDRLIST(10.*)", value, "", "write CHLAUTH('*')"},
	{onRule + "TYPE(ADDRESSMAP) ADDRESS('mq.example')", value, "'mq.example'", "host name"},
	{onRule + "TYPE(ADDRESSMAP) ADDRESS(*)", value, "", "needs MCAUSER"},
	{onRule + "TYPE(ADDRESSMAP) ADDRESS(*) USERSRC(CHANNEL) MCAUSER(A)", value, "", "MCAUSER goes with USERSRC(MAP)"},
	{onRule + "TYPE(ADDRESSMAP) ADDRESS(*) USERSRC(CHANNEL) WARN(YES)", value, "", "a rule that blocks"},
	{onRule + "TYPE(ADDRESSMAP) ADDRESS(*) USERSRC(NOACCESS) CHCKCLNT(REQUIRED)", value, "", "admits nobody"},
	{onRule + "TYPE(USERMAP) ACTION(REMOVE)", value, "", "needs CLNTUSER"},
	{onRule + "TYPE(USERMAP) CLNTUSER(A) ACTION(REMOVEALL)", value, "", "use ACTION(REMOVE) for one"},

	{"ALTER CHL(C) CHLTYPE(SVRCONN) SSLPEER('app')", value, "'app'", "such as CN=app"},
	{"DEF AUTHINFO(A)", syntax, "", "needs AUTHTYPE"},
	{"DEF AUTHINFO(A) AUTHTYPE(IDPWOS) OCSPURL(X)", syntax, "OCSPURL", "belongs to DEFINE AUTHINFO AUTHTYPE(OCSP)"},
	{"DIS USER(a*b)", value, "a*b", "not a user's name"},
	{"REFRESH SECURITY(A)", syntax, "SECURITY(A)", "takes no name"},
}

func TestSecurityNotes(t *testing.T) {
	for text, want := range map[string]string{
		"ALTER QMGR CONNAUTH(' ')":                                       laxNote,
		"ALTER QMGR CHLAUTH(DISABLED)":                                   laxNote,
		"ALTER QMGR CHLAUTH(DISABLED) CONNAUTH('')":                      laxNote,
		"ALTER AUTHINFO(A) AUTHTYPE(IDPWOS) CHCKCLNT(NONE)":              laxNote,
		"DEF AUTHINFO(A) AUTHTYPE(IDPWLDAP) CHCKCLNT(OPTIONAL)":          laxNote,
		"ALTER QMGR CHLAUTH(ENABLED) CONNAUTH(A)":                        "",
		"DIS QMGR CONNAUTH CHLAUTH":                                      "",
		onRule + "TYPE(BLOCKUSER) USERLIST(*mqadmin, bob)":               "bob has no quotes, so it means BOB. To keep its case, write 'bob'.",
		"DIS AUTHREC GROUP(ops)":                                         "ops has no quotes, so it means OPS. To keep its case, write 'ops'.",
		"SET AUTHREC PROFILE(L) OBJTYPE(LISTENER) GROUP(G) AUTHADD(PUT)": "PUT is left out: it is not an authority on OBJTYPE(LISTENER).",
		"DEF AUTHINFO(A) AUTHTYPE(CRLLDAP) CONNAME('ldap')":              "Accepted, but without effect in raftmq: CONNAME.",
	} {
		if got, refusal := Parse(text); refusal != nil || got.Administered().Note != want {
			t.Errorf("%s gave %+v, %+v", text, got, refusal)
		}
	}
	if got, _ := Parse("ALTER QMGR KEYRPWD(X)"); !strings.Contains(got.Administered().Note, "KEYRPWD is accepted and discarded") {
		t.Errorf("got %+v", got)
	}
}
