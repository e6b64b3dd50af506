package mqsc

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"raftmq/commands"
	"raftmq/internal/attr"
	"raftmq/mq"
)

func queue(name string) commands.Admin { return commands.Admin{Type: attr.QLocal, Name: name} }

func named(t attr.Type, name string) commands.Admin { return commands.Admin{Type: t, Name: name} }

func display(t attr.Type, name string, attrs ...attr.ID) *commands.Display {
	return &commands.Display{Admin: named(t, name), Attrs: attrs}
}

func where(t attr.Type, id attr.ID, op commands.Operator, v attr.Value) *commands.Display {
	return &commands.Display{Admin: named(t, "*"), Where: []commands.Filter{{Attr: id, Op: op, Value: v}}}
}

func word(id attr.ID, text string) attr.Setting { return attr.Setting{ID: id, Value: attr.Word(text)} }
func number(id attr.ID, n int) attr.Setting     { return attr.Setting{ID: id, Value: attr.Int(n)} }

func alter(settings ...attr.Setting) *commands.Alter {
	return &commands.Alter{Admin: queue("A"), Settings: settings}
}

func placed(t attr.Type, disposition, scope string) commands.Admin {
	return commands.Admin{Type: t, Name: "A", Disposition: disposition, Scope: scope}
}

var channelC = named(attr.AnyChannel, "C")

var accepted = []struct {
	text string
	want commands.AdminCommand
}{
	{"DEFINE QLOCAL(A)", &commands.Define{Admin: queue("A")}},
	{" ,def,ql ( pay.in/1_% ) ,, replace;", &commands.Define{Admin: queue("PAY.IN/1_%"), Replace: true}},
	{"DEF\tQL('Mixed  ')NOREPLACE LIKE('base') ; * why", &commands.Define{Admin: queue("Mixed"), Like: "base"}},
	{"DEF QL(A) MAXDEPTH(0)NOSHARE", &commands.Define{Admin: queue("A"), Settings: attr.Settings{number(attr.MaxDepth, 0), word(attr.Share, "NOSHARE")}}},
	{"ALTER QL(A) DESCR('it''s (a); \"b\", + ')", alter(word(attr.Descr, `it's (a); "b", + `))},
	{"ALTER QL(A) DESCR(caféx)", alter(word(attr.Descr, "CAFéX"))},
	{"ALTER QL(A) DESCR('''')", alter(word(attr.Descr, "'"))},
	{"ALTER QL(A) DESCR(' ') STREAMQ('')", alter(word(attr.Descr, ""), word(attr.StreamQueue, ""))},
	{"ALTER QL(A) DESCR('') STREAMQ(' ')", alter(word(attr.Descr, ""), word(attr.StreamQueue, ""))},
	{"alt ql(a) streamq(b) strmqos(mustdup)", alter(word(attr.StreamQueue, "B"), word(attr.StreamQoS, "MUSTDUP"))},
	{"ALTER QL(A) DEFPSIST('YES') MAXMSGL('104857600')", alter(word(attr.DefPersistence, "YES"), number(attr.MaxMsgLength, 100<<20))},
	{"ALTER QL(A) SHARE(DISABLED)", alter(word(attr.Share, "NOSHARE"))},
	{"ALTER QL(A) CAPEXPRY(nolimit)", alter(word(attr.CapExpiry, "NOLIMIT"))},
	{"ALTER QL(A) CAPEXPRY(200ms)", alter(number(attr.CapExpiry, 2))},
	{"ALTER QL(A) CAPEXPRY(300s)", alter(number(attr.CapExpiry, 3000))},
	{"ALTER QL(A) CAPEXPRY('5m')", alter(number(attr.CapExpiry, 3000))},
	{"ALTER QL(A) CAPEXPRY(2H)", alter(number(attr.CapExpiry, 72000))},
	{"ALTER QL(A) CAPEXPRY(1157d)", alter(number(attr.CapExpiry, 999_648_000))},
	{"ALTER QL(A) FORCE", &commands.Alter{Admin: queue("A"), Force: true}},
	{"ALTER QMGR MAXUMSGS(5)", &commands.Alter{Admin: commands.Admin{Type: attr.QMgr}, Settings: attr.Settings{number(attr.MaxUncommitted, 5)}}},
	{"DELETE QL(A) PURGE IGNSTATE(YES)", &commands.Delete{Admin: queue("A"), Purge: true, IgnoreState: true}},
	{"DELETE QL(A) NOPURGE IGNSTATE(NO)", &commands.Delete{Admin: queue("A")}},
	{"clear qlocal(queue)", &commands.Clear{Admin: queue("QUEUE")}},
	{"DIS QL(*) ALL", &commands.Display{Admin: queue("*"), All: true}},
	{",display,ql('ab*') curdepth noshare type", &commands.Display{Admin: queue("ab*"), Attrs: []attr.ID{attr.CurDepth, attr.Share}}},
	{"DIS Q(A*) MAXDEPTH TYPE(ALL)", &commands.Display{Admin: commands.Admin{Type: attr.AnyQueue, Name: "A*"}, Attrs: []attr.ID{attr.MaxDepth}}},
	{"DIS QUEUE(A) TYPE(QLOCAL)", &commands.Display{Admin: queue("A")}},
	{"DIS QMGR QMNAME MAXMSGL", &commands.Display{Admin: commands.Admin{Type: attr.QMgr}, Attrs: []attr.ID{attr.MaxMsgLength}}},

	{"DEF QA(A) TARGQ(b) TARGTYPE(TOPIC)", &commands.Define{Admin: named(attr.QAlias, "A"), Settings: attr.Settings{word(attr.Target, "B"), word(attr.TargetType, "TOPIC")}}},
	{"DEF QM(A) DEFTYPE(PERMDYN) SHARE(ENABLED)", &commands.Define{Admin: named(attr.QModel, "A"), Settings: attr.Settings{word(attr.DefType, "PERMDYN"), word(attr.Share, "SHARE")}}},
	{"DEF TOPIC(T) TOPICSTR('a/*/é ') CAPEXPRY(asparent)", &commands.Define{Admin: named(attr.Topic, "T"), Settings: attr.Settings{word(attr.TopicStr, "a/*/é "), word(attr.CapExpiry, "ASPARENT")}}},
	{"DEF SUB('a*b: c*') LIKE('x-y *') TOPICSTR(a/#) DURSUB(YES) SUBTYPE(ADMIN) DESTTYPE(QUEUE) DESCR('d')", &commands.Define{Admin: named(attr.Sub, "a*b: c*"), Like: "x-y *", Settings: attr.Settings{
		word(attr.TopicStr, "A/#"), word(attr.DurableSubs, "YES"), word(attr.SubType, "ADMIN"), word(attr.DestinationType, "QUEUE"), word(attr.Descr, "d"),
	}}},
	{"DEF SUB(S) SELECTOR('c = ''x''') DESTCORL('0aFF') EXPIRY(UNLIMITED) TOPICSTR(' ')", &commands.Define{Admin: named(attr.Sub, "S"), Settings: attr.Settings{
		word(attr.SubSelector, "c = 'x'"), word(attr.DestinationCorrelID, "0AFF"), word(attr.SubExpiry, "UNLIMITED"), word(attr.TopicStr, ""),
	}}},
	{"ALTER SUB(S) EXPIRY(1h)", &commands.Alter{Admin: named(attr.Sub, "S"), Settings: attr.Settings{number(attr.SubExpiry, 36000)}}},
	{"DELETE SUB(*)", &commands.Delete{Admin: named(attr.Sub, "*")}},
	{"CLEAR TOPICSTR('a/*') CLTRTYPE(RETAINED) SCOPE(LOCAL)", &commands.Clear{Admin: named(attr.Retained, "a/*")}},
	{"STOP CONN('00000000000000ab')", &commands.Stop{Admin: named(attr.Conn, "00000000000000AB")}},

	{"DIS QA(A) TARGQ", display(attr.QAlias, "A", attr.Target)},
	{"DIS TOPIC(*) TYPE(LOCAL) TOPICSTR", display(attr.Topic, "*", attr.TopicStr)},
	{"DIS QS(A) TYPE UNCOM", display(attr.QStatus, "A", attr.Uncommitted)},
	{"DIS QS(A) APPLTAG TYPE(HANDLE) CONN", display(attr.QHandleStatus, "A", attr.Application, attr.ConnectionID)},
	{"DIS TPS('a/+/#') NUMPUBS TYPE('pub')", display(attr.TopicPubStatus, "a/+/#", attr.Publications)},
	{"DIS CONN(00A*) OBJNAME USERID TYPE(ALL)", display(attr.ConnAll, "00A*", attr.ObjectName, attr.UserID)},
	{"DIS SUBSTATUS('a*b*') DURABLE SUBTYPE(USER)", display(attr.SubStatus, "a*b*", attr.Durable)},
	{"DIS SUB(*) DURABLE(ALL) SUBTYPE(API)", where(attr.Sub, attr.SubType, commands.Equal, attr.Word("API"))},
	{"DIS SBSTATUS(*) DURABLE(NO)", where(attr.SubStatus, attr.Durable, commands.Equal, attr.No)},

	{"DIS QL(*) WHERE(CURDEPTH GT 5)", where(attr.QLocal, attr.CurDepth, commands.Greater, attr.Int(5))},
	{"DIS QL(*) WHERE(CAPEXPRY LE 300)", where(attr.QLocal, attr.CapExpiry, commands.LessOrEqual, attr.Int(300))},
	{"DIS QL(*) WHERE(CAPEXPRY LT 5m)", where(attr.QLocal, attr.CapExpiry, commands.Less, attr.Int(3000))},
	{"DIS QL(*) WHERE(CRDATE GE '2025-01-31')", where(attr.QLocal, attr.CreatedDate, commands.GreaterOrEqual, attr.Word("2025-01-31"))},
	{"dis ql(*) where(descr lk 'a b*')", where(attr.QLocal, attr.Descr, commands.Like, attr.Word("a b*"))},
	{"DIS QL(*) WHERE(STREAMQ NE ' ')", where(attr.QLocal, attr.StreamQueue, commands.NotEqual, attr.Word(""))},
	{"DIS QL(*) WHERE(SHARE EQ NO)", where(attr.QLocal, attr.Share, commands.Equal, attr.Word("NOSHARE"))},
	{"DIS QL(*) WHERE(NOSHARE EQ NO)", where(attr.QLocal, attr.Share, commands.Equal, attr.Word("SHARE"))},
	{"DIS QL(*) WHERE(SHARE NE NOSHARE)", where(attr.QLocal, attr.Share, commands.NotEqual, attr.Word("NOSHARE"))},
	{"DIS Q(*) WHERE(TARGQ NL pay*)", where(attr.AnyQueue, attr.Target, commands.NotLike, attr.Word("PAY*"))},
	{"DIS Q(*) WHERE(QTYPE EQ LOCAL)", where(attr.AnyQueue, attr.QueueType, commands.Equal, attr.Word("QLOCAL"))},
	{"DIS Q(*) WHERE(TYPE NE QMODEL)", where(attr.AnyQueue, attr.QueueType, commands.NotEqual, attr.Word("QMODEL"))},
	{"DIS QS(*) WHERE(UNCOM NE NO)", where(attr.QStatus, attr.Uncommitted, commands.NotEqual, attr.No)},
	{"DIS QS(*) WHERE(INPUT EQ EXCL) TYPE(HANDLE)", where(attr.QHandleStatus, attr.OpenForInput, commands.Equal, attr.Word("EXCL"))},
	{"DIS SUB(*) WHERE(DESTCORL EQ ab)", where(attr.Sub, attr.DestinationCorrelID, commands.Equal, attr.Word("AB"+strings.Repeat("0", 46)))},
	{"DIS SUB(*) WHERE(SELECTOR EQ 'a =')", where(attr.Sub, attr.SubSelector, commands.Equal, attr.Word("a ="))},

	{"DEF QR(R) RNAME(A) RQMNAME(QM2) XMITQ('')", &commands.Define{Admin: named(attr.QRemote, "R"), Settings: attr.Settings{
		word(attr.RemoteName, "A"), word(attr.RemoteQMgr, "QM2"), word(attr.TransmissionQueue, ""),
	}}},
	{"DEF CHL(A2345678901234567890) CONNAME('a(1), ::1(2),b') CHLTYPE(sdr)", &commands.Define{Admin: named(attr.Sender, "A2345678901234567890"), Settings: attr.Settings{word(attr.ConnectionName, "a(1), ::1(2),b")}}},
	{"ALTER CHANNEL(C) CHLTYPE(CLUSRCVR) CLWLWGHT(9)", &commands.Alter{Admin: named(attr.ClusterReceiver, "C"), Settings: attr.Settings{number(attr.WorkloadWeight, 9)}}},
	{"DELETE CHL(C)", &commands.Delete{Admin: channelC}},
	{"STA CHL(C)", &commands.Start{Admin: channelC}},
	{"STOP CHL(C) MODE(FORCE) STATUS(STOPPED)", &commands.Stop{Admin: channelC}},
	{"PING CHL(C) DATALEN(16)", &commands.Ping{Admin: channelC}},
	{"RESET CHL(C)", &commands.Reset{Admin: channelC}},
	{"RESOLVE CHL(C) ACTION(COMMIT)", &commands.Resolve{Admin: channelC, Commit: true}},
	{"RESOLVE CHL(C) ACTION(BACKOUT)", &commands.Resolve{Admin: channelC}},
	{"SUSPEND QMGR CLUSTER(shop)", &commands.Suspend{Admin: named(attr.QMgr, ""), Cluster: "SHOP"}},
	{"RESUME QMGR CLUSTER('shop')", &commands.Resume{Admin: named(attr.QMgr, ""), Cluster: "shop"}},
	{"RESET CLUSTER(SHOP) ACTION(FORCEREMOVE) QMNAME(QM2) QUEUES(YES)", &commands.Reset{Admin: named(attr.QMgrCluster, "SHOP"), Member: "QM2"}},
	{"DIS CHL(*) CHLTYPE XMITQ MRRTY", display(attr.AnyChannel, "*", attr.TransmissionQueue, attr.MessageRetries)},
	{"DIS CHL(*) MRRTY CHLTYPE(RCVR)", display(attr.Receiver, "*", attr.MessageRetries)},
	{"DIS CHL(*) TYPE(ALL)", display(attr.AnyChannel, "*")},
	{"DIS CHL(*) WHERE(CHLTYPE NE SDR)", where(attr.AnyChannel, attr.ChannelType, commands.NotEqual, attr.Word("SDR"))},
	{"DIS CHS(C) SAVED MSGS CHLTYPE", display(attr.ChannelStatus, "C", attr.ChannelMessages, attr.ChannelType)},
	{"DIS CHSTATUS(*) CURRENT XMITQ(QM2)", where(attr.ChannelStatus, attr.TransmissionQueue, commands.Equal, attr.Word("QM2"))},
	{"DIS CLUSQMGR(*) SUSPEND CLUSTER", display(attr.ClusterQMgr, "*", attr.Suspended, attr.Cluster)},
	{"DIS CLUSQMGR(*) CHANNEL(TO.*)", where(attr.ClusterQMgr, attr.ChannelName, commands.Like, attr.Word("TO.*"))},
	{"DIS QC(A) CLUSQMGR", display(attr.ClusterQueue, "A", attr.ClusterHost)},
	{"DIS Q(*) CLUSTER(*)", where(attr.AnyQueue, attr.Cluster, commands.NotEqual, attr.Word(""))},
	{"DIS Q(*) CLUSTER(' ')", where(attr.AnyQueue, attr.Cluster, commands.Equal, attr.Word(""))},

	{"DEF QL(A) QSGDISP(SHARED)", &commands.Define{Admin: placed(attr.QLocal, "SHARED", "")}},
	{"ALTER QM(A) QSGDISP(group)", &commands.Alter{Admin: placed(attr.QModel, "GROUP", "")}},
	{"DELETE QR(A) CMDSCOPE(*) QSGDISP(COPY)", &commands.Delete{Admin: placed(attr.QRemote, "COPY", "*")}},
	{"CLEAR QL(A) QSGDISP(QMGR) CMDSCOPE(qm2)", &commands.Clear{Admin: placed(attr.QLocal, "QMGR", "QM2")}},
	{"DIS Q(A) QSGDISP(ALL) CMDSCOPE('*')", &commands.Display{Admin: placed(attr.AnyQueue, "ALL", "*")}},
	{"DIS QL(A) QSGDISP(LIVE) CMDSCOPE(' ')", display(attr.QLocal, "A")},
	{"DIS QA(A) QSGDISP", display(attr.QAlias, "A", attr.Disposition)},
	{"START CHL(A) CMDSCOPE(QM2)", &commands.Start{Admin: placed(attr.AnyChannel, "", "QM2")}},
}

func TestParse(t *testing.T) {
	for _, c := range slices.Concat(accepted, acceptedSecurity) {
		got, refusal := Parse(c.text)
		c.want.Administered().Text = c.text
		if refusal != nil || !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s\n got %+v, %+v\nwant %+v", c.text, got, refusal, c.want)
		}
	}
}

const (
	syntax = mq.SyntaxError
	value  = mq.AttributeValueError
)

var refused = []struct {
	text        string
	reason      mq.Reason
	token, says string
}{
	{" ", syntax, "", "the command is empty"},
	{"DEFNIE QL(A)", syntax, "DEFNIE", "did you mean DEFINE?"},
	{"aletr QL(A)", syntax, "aletr", "did you mean ALTER?"},
	{"DISP QL(A)", syntax, "DISP", "did you mean DISPLAY?"},
	{"dıs QL(A)", syntax, "dıs", "is not a command"},
	{"FROB QL(A)", syntax, "FROB", "use ALTER, CLEAR, DEFINE"},
	{"DIS(A)", syntax, "DIS(A)", "needs an object type before the brackets"},
	{"DISPLAY", syntax, "", "DISPLAY needs an object type: QMGR, QLOCAL"},
	{"DEFINE QLOACL(A)", syntax, "QLOACL", "did you mean QLOCAL?"},
	{"DEFINE QUEUE(A)", syntax, "QUEUE", "DEFINE does not apply to QUEUE: use QLOCAL"},
	{"DEFINE QL A", syntax, "QL", "needs a name in brackets, as in QLOCAL(NAME)"},
	{"DIS QL()", syntax, "QL()", "QLOCAL(*) for all"},
	{"DIS QMGR(QM1)", syntax, "QMGR(QM1)", "takes no name"},
	{"DEF QL(MY QUEUE)", syntax, "QL(MY QUEUE)", "must hold one name"},
	{"DIS QL('a'*)", syntax, "QL('a'*)", "* inside its quotes"},
	{"DEF QL(A-B)", value, "A-B", "is not a valid name: give " + attr.NameRule},
	{"DEF QL(' ')", value, "' '", "is not a valid name"},
	{"DEF QL(" + strings.Repeat("N", 49) + ")", value, strings.Repeat("N", 49), "up to 48"},
	{"DELETE QL(A*)", value, "A*", "only DISPLAY"},
	{"DIS QL(*A)", value, "*A", "one *, at the end"},
	{"DEF QL(A) MAXDEPHT(1)", syntax, "MAXDEPHT", "did you mean MAXDEPTH?"},
	{"DEF QL(A) CAPEXPIRY(1)", syntax, "CAPEXPIRY", "did you mean CAPEXPRY?"},
	{"DELETE QL(A) ZZZ", syntax, "ZZZ", "use AUTHREC, CMDSCOPE, IGNSTATE, NOPURGE, PURGE or QSGDISP"},
	{"CLEAR QL(A) PURGE", syntax, "PURGE", "it belongs to DELETE QLOCAL"},
	{"ALTER QL(A) REPLACE", syntax, "REPLACE", "it belongs to DEFINE QLOCAL"},
	{"ALTER QMGR MAXDEPTH(1)", syntax, "MAXDEPTH", "it belongs to ALTER QLOCAL"},
	{"DEF QL(A) DEF QL(B)", syntax, "DEF", "start each command on a new line"},
	{"DEF QL(A); DEF QL(B)", syntax, "DEF QL(B)", "start each command on a new line"},
	{"ALTER QL(A) CURDEPTH(0)", syntax, "CURDEPTH", "CURDEPTH is read-only"},
	{"DEF QL(A) MAXDEPTH(1) maxdepth(2)", syntax, "maxdepth(2)", "repeats the parameter MAXDEPTH(1)"},
	{"DEF QL(A) REPLACE NOREPLACE", syntax, "NOREPLACE", "repeats the parameter REPLACE"},
	{"DEF QL(A) REPLACE(YES)", syntax, "REPLACE(YES)", "write REPLACE or NOREPLACE alone"},
	{"DIS QL(A) MAXDEPTH(5)", syntax, "MAXDEPTH(5)", "takes no value in DISPLAY QLOCAL"},
	{"DEF QL(A) STRMQOS(ALWAYS)", syntax, "ALWAYS", "STRMQOS takes BESTEF or MUSTDUP"},
	{"DEF QL(A) STRMQOS", syntax, "STRMQOS", "needs a value in brackets: give BESTEF or MUSTDUP"},
	{"DEF QL(A) STREAMQ( )", syntax, "STREAMQ( )", "write STREAMQ('') for none"},
	{"DEF QL(A) STREAMQ(B*)", value, "B*", attr.NameRule},
	{"DEF QL(A) DESCR(two words)", syntax, "DESCR(two words)", "put the text in quotes"},
	{"DEF QL(A) DESCR(" + strings.Repeat("é", 33) + ")", value, strings.Repeat("é", 33), "up to 64 bytes"},
	{"DEF QL(A) MAXDEPTH(5,000)", syntax, "MAXDEPTH(5,000)", "no blank or comma"},
	{"DEF QL(A) MAXDEPTH(5m)", syntax, "5m", "a number from 0 to 999999999"},
	{"DEF QL(A) MAXDEPTH('')", syntax, "''", "a number from 0"},
	{"DEF QL(A) MAXDEPTH(-1)", value, "-1", "a number from 0"},
	{"DEF QL(A) MAXDEPTH(18446744073709551617)", value, "18446744073709551617", "a number from 0"},
	{"DEF QL(A) CAPEXPRY(0)", value, "0", "from 1 to 999999999 or NOLIMIT"},
	{"DEF QL(A) CAPEXPRY(150ms)", value, "150ms", "multiple of 100ms"},
	{"DEF QL(A) CAPEXPRY(1158d)", value, "1158d", "from 1 to"},
	{"DEF QL(A) CAPEXPRY(36028797018963969s)", value, "36028797018963969s", "from 1 to"}, // 1s, modulo 2^64 ns
	{"DEF QL(A) CAPEXPRY(1.5h)", syntax, "1.5h", "a whole number may have the unit ms, s, m, h or d"},
	{"DEF QL(A) CAPEXPRY(5sm)", syntax, "5sm", "the unit ms"},
	{"DEF QL(A) DESCR('open) REPLACE", syntax, "'open) REPLACE", "the quote that opens 'open) REPLACE is not closed"},
	{"DEF QL(A", syntax, "QL(A", "the bracket in QL(A is not closed"},
	{"DEF QL(A MAXDEPTH(1)", syntax, "QL(A MAXDEPTH(", "is not closed"},
	{"DEF QL(A))", syntax, ")", "closes no bracket"},
	{"DEF QL(A) (B)", syntax, "(", "needs a keyword"},
	{"DEF QL(A) DESCR 'x'", syntax, "DESCR", "needs a value in brackets"},
	{"DEF QL(A) 'x'", syntax, "'x'", "a value goes in brackets"},
	{"DEF QL(‘a’)", syntax, "‘a’", "typographic quote ‘"},
	{`DEF QL(A) DESCR("a")`, syntax, `"a"`, "the plain ' only"},
	{"DEF\u00a0QL(A)", syntax, "DEF\u00a0QL", "invisible character U+00A0"},
	{"DEF QL('\x1b[2J')", value, "'\x1b[2J'", `'\x1b[2J' is not a valid name`},
	{"DEF QL(A) DESCR('caf\xe9')", syntax, "\xe9", "0xE9 is not UTF-8"},
	{"# don't", syntax, "#", "* in column 1"},
	{"DEF QL(A) * why", syntax, "*", "* in column 1"},
	{"DEF QL(A) + REPLACE", syntax, "+", "last character of the line"},
	{"CLEAR QALIAS(A)", syntax, "QALIAS", "use QLOCAL or TOPICSTR"},
	{"DEF QA(A) TARGET(B) TARGQ(C)", syntax, "TARGQ(C)", "repeats the parameter TARGET(B)"},
	{"DEF SUB('')", mq.SubscriptionNameError, "''", "give 1 to 10240 bytes"},
	{"DEF SUB(my sub)", syntax, "SUB(my sub)", "put it in quotes"},
	{"DEF SUB(S) DURSUB(NO)", syntax, "NO", "DURSUB takes YES"},
	{"DEF SUB(S) DESTCORL(ABC)", value, "ABC", "an even number of hex digits, up to 48"},
	{"DEF SUB(S) SELECTOR('a = ''x'' AND')", mq.SelectorSyntaxError, "'a = ''x'' AND'", "at position 12: found the end of the selector"},
	{"DEF SUB(S) SELECTOR(a = 1)", syntax, "SELECTOR(a = 1)", "put the text in quotes"},
	{"DEF TOPIC(T) TOPICSTR(" + strings.Repeat("/", 128) + ")", mq.TopicStringError, strings.Repeat("/", 128), "129 levels, and the limit is 128"},
	{"CLEAR TOPICSTR('')", mq.TopicStringError, "''", "is empty"},
	{"CLEAR TOPICSTR(A) SCOPE(GLOBAL)", syntax, "GLOBAL", "SCOPE takes LOCAL"},
	{"DIS TPSTATUS", syntax, "TPSTATUS", "TPSTATUS('#') for all"},
	{"STOP CONN(*)", value, "*", "only DISPLAY"},
	{"STOP CONN(AB)", value, "AB", "the 16 hex digits"},
	{"DIS CONN(XY*)", value, "XY*", "the 16 hex digits"},
	{"DIS QS(A) APPLTAG", syntax, "APPLTAG", "it belongs to DISPLAY QSTATUS TYPE(HANDLE)"},
	{"DIS QS(A) CURDEPTH TYPE(HANDLE)", syntax, "CURDEPTH", "for DISPLAY QSTATUS TYPE(HANDLE): it belongs to DISPLAY QSTATUS"},
	{"DIS QS(A) APPLTAG TYPE(HANDEL)", syntax, "HANDEL", "TYPE takes QUEUE or HANDLE"},
	{"DIS QS(A) TYPE(HANDLE) TYPE(QUEUE)", syntax, "TYPE(QUEUE)", "repeats"},
	{"DIS SUB(*) SUBTYPE(PROXY)", syntax, "PROXY", "ADMIN, API, USER or ALL"},
	{"DIS QL(*) WHERE(CURDEPTH>0)", syntax, "WHERE(CURDEPTH>0)", "a keyword, an operator and one value"},
	{"DIS QL(*) WHERE(CURDEPTH > 0)", syntax, ">", "use LT, GT"},
	{"DIS QL(*) WHERE(CURDEPHT GT 0)", syntax, "CURDEPHT", "did you mean CURDEPTH?"},
	{"DIS QL(*) WHERE(QUEUE LK A*)", syntax, "QUEUE", "a name in brackets"},
	{"DIS QS(*) WHERE(INPUT EQ NO)", syntax, "INPUT", "it belongs to DISPLAY QSTATUS TYPE(HANDLE)"},
	{"DIS QL(*) WHERE(CURDEPTH GT many)", syntax, "many", "CURDEPTH takes a number"},
	{"DIS QL(*) WHERE(CURDEPTH LK 1*)", syntax, "LK", "is a number"},
	{"DIS QL(*) WHERE(CAPEXPRY LT NOLIMIT)", syntax, "LT", "only EQ or NE"},
	{"DIS QL(*) WHERE(PUT GT ENABLED)", syntax, "GT", "only EQ or NE"},
	{"DIS QL(*) WHERE(SHARE EQ MAYBE)", syntax, "MAYBE", "SHARE, NOSHARE, YES or NO"},
	{"DIS QL(*) WHERE(DESCR CT a)", syntax, "CT", "DESCR is not one"},
	{"DIS QL(*) WHERE(DESCR LK a)", value, "a", "end it with *"},
	{"DIS QL(*) WHERE(STREAMQ EQ A*)", syntax, "EQ", "needs LK or NL"},
	{"DIS QL(*) WHERE(PUT EQ ENABLED) WHERE(GET EQ ENABLED)", syntax, "WHERE(GET EQ ENABLED)", "give it once"},
	{"DELETE QL(A) WHERE(CURDEPTH EQ 0)", syntax, "WHERE", "it belongs to DISPLAY QLOCAL"},
	{"DEF CHL(C) XMITQ(X)", syntax, "", "DEFINE CHANNEL needs CHLTYPE, with SDR, RCVR, CLUSSDR, CLUSRCVR, SVRCONN, SVR, RQSTR, CLNTCONN, AMQP or MQTT in brackets"},
	{"ALTER CHL(C) CHLTYPE(ALL)", syntax, "ALL", "CHLTYPE takes SDR, RCVR"},
	{"DEF CHL(C) CHLTYPE", syntax, "CHLTYPE", "needs a value in brackets"},
	{"DEF CHL(C) CHLTYPE(SDR) CHLTYPE(RCVR)", syntax, "CHLTYPE(RCVR)", "repeats"},
	{"DEF CHL(C) XMITQ(X) CHLTYPE(RCVR)", syntax, "XMITQ", "for DEFINE CHANNEL CHLTYPE(RCVR): it belongs to DEFINE CHANNEL CHLTYPE(SDR)"},
	{"START CHL(A23456789012345678901)", value, "A23456789012345678901", "up to 20 characters"},
	{"START CHL(*)", value, "*", "only DISPLAY"},
	{"START QL(A)", syntax, "QL", "use CHANNEL"},
	{"DEF CHL(C) CHLTYPE(SDR) CONNAME('a:1,b(2),[::1]:3')", value, "'a:1,b(2),[::1]:3'", "not after a colon, so write CONNAME('a(1),b(2),::1(3)')"},
	{"DEF CHL(C) CHLTYPE(SDR) CONNAME('a(65536)')", value, "'a(65536)'", "has no valid port"},
	{"DEF CHL(C) CHLTYPE(SDR) CONNAME('a,,b')", value, "'a,,b'", "is not host(port)"},
	{"DEF CHL(C) CHLTYPE(SDR) CONNAME(a(1))", syntax, "CONNAME(a(", "put a value that holds brackets in quotes"},
	{"DEF CHL(C) CHLTYPE(SDR) CONNAME(" + strings.Repeat("h", 1025) + ")", value, strings.Repeat("h", 1025), "the limit is 1024"},
	{"STOP CONN(00000000000000AB) MODE(FORCE)", syntax, "MODE", "it belongs to STOP CHANNEL"},
	{"PING CHL(C) DATALEN(1)", value, "1", "from 16 to 32768"},
	{"RESOLVE CHL(C)", syntax, "", "needs ACTION, with COMMIT or BACKOUT"},
	{"SUSPEND QMGR", syntax, "", "SUSPEND QMGR needs CLUSTER"},
	{"RESUME QMGR CLUSTER('')", value, "''", "is not a valid name"},
	{"RESUME QMGR CLUSTER", syntax, "CLUSTER", "needs one name in brackets"},
	{"RESET CLUSTER(C) ACTION(FORCEREMOVE)", syntax, "", "needs QMNAME"},
	{"RESET CLUSTER(C) QMNAME(QM2)", syntax, "", "needs ACTION, with FORCEREMOVE"},
	{"DEF QA(A) QSGDISP(SHARED)", syntax, "SHARED", "QSGDISP takes QMGR, COPY or GROUP"},
	{"DELETE QL(A) QSGDISP(ALL)", syntax, "ALL", "QSGDISP takes QMGR, COPY, GROUP or SHARED"},
	{"CLEAR QL(A) QSGDISP(GROUP)", syntax, "GROUP", "QSGDISP takes QMGR, COPY or SHARED"},
	{"DEF SUB(T) QSGDISP(GROUP)", syntax, "QSGDISP", "it belongs to DEFINE QLOCAL"},
	{"DEF QL(A) CMDSCOPE(QM*)", value, "CMDSCOPE(QM*)", "* for all of them"},
	{"DIS QC(*) CLUSTER(*A)", value, "*A", "one *, at the end"},
	{"DIS QL(*)" + strings.Repeat(" ", commands.MaxMQSCBytes), syntax, "", "the limit is 65536"},
}

func TestRefusals(t *testing.T) {
	for _, c := range slices.Concat(refused, refusedSecurity) {
		got, refusal := Parse(c.text)
		if refusal == nil {
			t.Errorf("%.80q was accepted as %+v", c.text, got)
			continue
		}
		token := c.text[refusal.TokenStart:refusal.TokenEnd]
		if refusal.Reason != c.reason || token != c.token || !strings.Contains(refusal.Text, c.says) {
			t.Errorf("%.80q\n got %v at %q: %s\nwant %v at %q: %s", c.text, refusal.Reason, token, refusal.Text, c.reason, c.token, c.says)
		}
	}
}

func TestBareTenthsAreExplained(t *testing.T) {
	for tenths, want := range map[string]string{
		"300":       "CAPEXPRY(300) counts tenths of a second, so it means 30 seconds. For 300 seconds, write CAPEXPRY(300s).",
		"1":         "CAPEXPRY(1) counts tenths of a second, so it means 0.1 seconds. For 1 second, write CAPEXPRY(1s).",
		"999999999": "CAPEXPRY(999999999) counts tenths of a second, so it means 99999999.9 seconds. For 99999999 seconds, write CAPEXPRY(99999999s).",
	} {
		got, refusal := Parse("ALTER QL(A) CAPEXPRY(" + tenths + ")")
		if refusal != nil || got.Administered().Note != want {
			t.Errorf("CAPEXPRY(%s) gave %+v, %+v", tenths, got, refusal)
		}
	}
}

func TestIgnoredChannelParametersAreNoted(t *testing.T) {
	for text, want := range map[string]string{
		"RESET CHL(C) SEQNUM(1)":       "sequence numbers need no setting",
		"STOP CHL(C) STATUS(INACTIVE)": "waits for START CHANNEL",
	} {
		if got, refusal := Parse(text); refusal != nil || !strings.Contains(got.Administered().Note, want) {
			t.Errorf("%s gave %+v, %+v", text, got, refusal)
		}
	}
}

func TestSummaryListsOnceWhatHasNoEffect(t *testing.T) {
	var tally Tally
	for _, text := range []string{
		"DEF QL(A) TRIGGER MONQ(HIGH) STATQ(QMGR) MAXDEPTH(1) CUSTOM('CAPEXPRY(5)')", "ALTER QL(A) MONQ(LOW) CLUSNL(L)",
		"DEF LISTENER(L) PORT(1)", "START SERVICE(S)", "DEF CHL(C) CHLTYPE(AMQP)", "REFRESH SECURITY", "DIS QL(A) ACCTQ",
	} {
		command, refusal := Parse(text)
		if refusal != nil {
			t.Fatalf("%s: %s", text, refusal.Text)
		}
		if rest := tally.Gather(command.Administered().Note); rest != "" {
			t.Errorf("%s left the note %q", text, rest)
		}
	}
	want := "Accepted, but without effect in raftmq: AMQP channels, CLUSNL, LISTENER objects,\n" +
		"   MONQ, REFRESH SECURITY, START SERVICE, TRIGGER.\nNo MQSC commands read.\n"
	if got := tally.Summary(); !strings.HasPrefix(got, want) {
		t.Errorf("got %s", got)
	}
}

// A new row in the attribute table must be usable with no change here.
func TestEveryAttributeCanBeWritten(t *testing.T) {
	for _, typ := range attr.Types {
		target := typ.Keyword
		if row, ok := objects[typ.Type]; !ok {
			t.Fatalf("%s has no row in objects", typ.Keyword)
		} else if row.name != nil {
			target += "(00000000000000AB)"
		}
		if typ.View != "" {
			target += " " + viewKeyword(typ.Type) + "(" + typ.View + ")"
		}
		if typ.Type == attr.EntityAuthority {
			continue // it needs several parameters, and shares its rows with AUTHREC
		}
		alterable := objects[typ.Type].done[commands.KindAlter] != ""
		for _, def := range typ.Type.Attrs() {
			if picksView(typ.Type, def) {
				continue // the target has it
			}
			shown, refusal := Parse("DISPLAY " + target + " " + def.Keyword)
			if refusal != nil || !reflect.DeepEqual(shown.(*commands.Display).Attrs, []attr.ID{def.ID}) {
				t.Errorf("DISPLAY %s %s gave %+v, %+v", target, def.Keyword, shown, refusal)
			}
			sample := def.Show(def.Default).Value
			if sample == "" && len(def.Words) > 0 {
				sample = def.Words[0]
			}
			filtered, refusal := Parse(fmt.Sprintf("DISPLAY %s WHERE(%s EQ '%s')", target, def.Keyword, sample))
			if refusal != nil || def.Show(filtered.(*commands.Display).Where[0].Value).Value != sample {
				t.Errorf("DISPLAY %s WHERE(%s EQ '%s') gave %+v, %+v", target, def.Keyword, sample, filtered, refusal)
			}
			if def.ID == attr.Disposition {
				continue // in ALTER it chooses the queue
			}
			text := fmt.Sprintf("ALTER %s %s('%s')", target, def.Keyword, def.Show(def.Default).Value)
			if def.Kind == attr.Flag {
				text = "ALTER " + target + " " + def.Default.Text
			}
			set, refusal := Parse(text)
			if (refusal != nil) != (def.ReadOnly || !alterable) ||
				refusal == nil && !reflect.DeepEqual(set.(*commands.Alter).Settings, attr.Settings{{ID: def.ID, Value: def.Default}}) {
				t.Errorf("%s gave %+v, %+v", text, set, refusal)
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, c := range slices.Concat(accepted, acceptedSecurity) {
		f.Add(c.text)
	}
	for _, c := range slices.Concat(refused, refusedSecurity) {
		f.Add(c.text[:min(len(c.text), 200)])
	}
	f.Add("DIſ QMGR")
	f.Add("\vDIS QMGR")
	f.Add("\fDIS\r\nQMGR")
	f.Fuzz(func(t *testing.T, text string) {
		command, refusal := Parse(text)
		if refusal != nil {
			checkRefusal(t, text, refusal)
			return
		}
		if _, display := command.(*commands.Display); display != commands.IsRead(&commands.MQSC{Text: text}) {
			t.Fatalf("IsRead disagrees with %T", command)
		}
		var settings attr.Settings
		switch c := command.(type) {
		case *commands.Define:
			settings = c.Settings
		case *commands.Alter:
			settings = c.Settings
		case *commands.SetChannelRule:
			settings = c.Settings
		}
		for _, s := range settings {
			if def := command.Administered().Type.Attr(s.ID); def == nil || def.ReadOnly || !def.Allows(s.Value) {
				t.Fatalf("the table does not allow %+v", s)
			}
		}
		var batch commands.Batch
		batch.Add(&commands.Envelope{Command: command})
		entry, err := commands.DecodeEntry(1, batch.Seal(0, 0))
		if err != nil || !reflect.DeepEqual(entry.Commands[0].Command, command) {
			t.Fatalf("%+v does not survive the log: %v", command, err)
		}
	})
}

func checkRefusal(t *testing.T, text string, r *commands.Refusal) {
	const longestSentence = 4096
	switch {
	case !slices.Contains([]mq.Reason{syntax, value, mq.SelectorSyntaxError, mq.TopicStringError, mq.SubscriptionNameError}, r.Reason):
		t.Fatalf("unexpected reason %v", r.Reason)
	case r.TokenStart < 0 || r.TokenStart > r.TokenEnd || r.TokenEnd > len(text):
		t.Fatalf("the token is %d to %d of %d bytes", r.TokenStart, r.TokenEnd, len(text))
	case r.Text == "" || len(r.Text) > longestSentence || !utf8.ValidString(r.Text) || Printable(r.Text) != r.Text:
		t.Fatalf("unfit sentence %q", r.Text)
	}
}
