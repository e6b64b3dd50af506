package mqsc

import (
	"strings"
	"testing"

	"raftmq/commands"
	"raftmq/internal/attr"
	"raftmq/mq"
)

func TestHeadline(t *testing.T) {
	failed := func(reason mq.Reason) *commands.Reply {
		return &commands.Reply{Command: commands.KindDelete, Type: attr.QLocal, Refusal: &commands.Refusal{Reason: reason, Object: "A"}}
	}
	for want, reply := range map[string]*commands.Reply{
		"AMQ8006I: IBM MQ queue created.":            {Command: commands.KindDefine, Type: attr.QLocal},
		"AMQ8005I: IBM MQ queue manager changed.":    {Command: commands.KindAlter, Type: attr.QMgr},
		"AMQ8409I: Display Queue details.":           {Command: commands.KindDisplay, Type: attr.AnyQueue},
		"AMQ8147E: IBM MQ object A not found.":       failed(mq.UnknownObjectName),
		"AMQ8094I: IBM MQ subscription created.":     {Command: commands.KindDefine, Type: attr.Sub},
		"AMQ8276I: Display Connection details.":      {Command: commands.KindDisplay, Type: attr.ConnAll},
		"AMQ8151E: IBM MQ object has wrong subtype.": failed(mq.ObjectWrongType),
		"AMQ8014I: IBM MQ channel created.":          {Command: commands.KindDefine, Type: attr.ClusterReceiver},
		"AMQ8018I: Start IBM MQ channel accepted.":   {Command: commands.KindStart, Type: attr.AnyChannel},
		"AMQ8420I: Channel Status not found.":        failed(mq.ChannelStatusNotFound),
		"AMQ9202E: Remote host not available.":       {Command: commands.KindPing, Refusal: &commands.Refusal{Reason: mq.HostNotAvailable}},
		"AMQ8143E: IBM MQ queue not empty.":          failed(mq.QueueNotEmpty),
		"AMQ8101S: IBM MQ error (836) has occurred.": failed(mq.ResourceProblem),
	} {
		if got := Headline(reply); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestColumns(t *testing.T) {
	got := Columns(mq.Object{Attributes: []mq.Attribute{
		{Keyword: "QUEUE", Value: "A"},
		{Keyword: "TYPE", Value: "QLOCAL"},
		{Keyword: "SHARE", Value: "NOSHARE", Flag: true},
		{Keyword: "DESCR", Value: strings.Repeat("x", 31)},
		{Keyword: "DESCR", Value: strings.Repeat("é", 29)},
		{Keyword: "STREAMQ"},
		{Keyword: "DESCR", Value: "a\x1b[0m\n"},
	}})
	want := `   QUEUE(A)                                TYPE(QLOCAL)
   NOSHARE
   DESCR(xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx)
   DESCR(ééééééééééééééééééééééééééééé)    STREAMQ( )
   DESCR(a\x1b[0m\n)
`
	if got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestSummary(t *testing.T) {
	for tally, want := range map[*Tally]string{
		{}:                                    "No MQSC commands read.\nNo commands have a syntax error.\nAll valid MQSC commands were processed.\n",
		{Read: 1, SyntaxErrors: 1, Failed: 0}: "One MQSC command read.\nOne command has a syntax error.\nAll valid MQSC commands were processed.\n",
		{Read: 3, SyntaxErrors: 2, Failed: 1}: "3 MQSC commands read.\n2 commands have a syntax error.\nOne valid MQSC command could not be processed.\n",
		{Read: 2, SyntaxErrors: 0, Failed: 2}: "2 MQSC commands read.\nNo commands have a syntax error.\n2 valid MQSC commands could not be processed.\n",
	} {
		if got := tally.Summary(); got != want {
			t.Errorf("%+v gave\n%s", tally, got)
		}
	}
}
