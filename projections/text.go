package projections

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"raftmq/mq"
)

// TimeLayout is how a record's text gives its time, in the local zone.
const TimeLayout = "2006-01-02 15:04:05.000000"

// maxEventsInText keeps a line readable when a command touched thousands of
// messages. The record itself has them all.
const maxEventsInText = 8

// String gives the record as one line: index.position, time, who, what, the
// outcome, and the events. Control characters in users' text are escaped.
func (r Record) String() string {
	var l line
	fmt.Fprintf(&l, "%d.%d %s", r.Index, r.Position, r.Time.Local().Format(TimeLayout))
	l.word("qmgr=", r.QMgr)
	l.word("user=", r.User)
	l.word("app=", r.App)
	l.word("conn=", r.Connection)
	l.word("address=", r.Address)
	l.word("", r.Kind)
	if r.MQSC != "" {
		l.WriteString(" " + strconv.Quote(r.MQSC))
	} else {
		l.word("", r.Object)
	}
	l.login(r.Login)
	l.userChange(r.UserChange)
	l.call(r.Call)
	l.WriteString(": " + r.Outcome)
	l.why(r.Why)
	for i := range min(len(r.Events), maxEventsInText) {
		l.WriteString("; ")
		l.event(&r.Events[i], r.QMgr)
	}
	if more := len(r.Events) - maxEventsInText; more > 0 {
		fmt.Fprintf(&l, "; and %d more events", more)
	}
	return l.String()
}

// String gives the event as it stands in a record's line.
func (e Event) String() string {
	var l line
	l.event(&e, "")
	return l.String()
}

type line struct{ strings.Builder }

func (l *line) event(e *Event, qmgr string) {
	l.WriteString(e.Kind)
	l.word("", e.Queue)
	if e.QMgr != qmgr {
		l.word("qmgr=", e.QMgr)
	}
	l.word("from=", e.From)
	l.word("topic=", e.Topic)
	l.word("sub=", e.Subscription)
	l.word("channel=", e.Channel)
	l.word("user=", e.User)
	l.word("app=", e.App)
	l.word("conn=", e.Connection)
	l.id("msgid=", e.MsgID)
	l.id("origin=", e.Origin)
	l.number("bytes=", uint64(e.Length))
	l.number("count=", uint64(e.Count))
	l.number("uow=", e.UOW)
	l.why(e.Why)
}

// word adds a value unless it is blank, quoted if it could pass for other fields.
func (l *line) word(label, value string) {
	if value == "" {
		return
	}
	if strings.ContainsAny(value, ` "=;`) || !printable(value) {
		value = strconv.Quote(value)
	}
	l.WriteString(" " + label + value)
}

func (l *line) id(label string, id mq.ID) {
	if !id.IsZero() {
		l.word(label, id.String())
	}
}

func (l *line) number(label string, n uint64) {
	if n != 0 {
		l.word(label, strconv.FormatUint(n, 10))
	}
}

func (l *line) why(w Why) {
	if w.Reason == 0 {
		return
	}
	fmt.Fprintf(l, " %d %s", w.Reason, w.ReasonName)
	if !printable(w.Cause) {
		w.Cause = strconv.Quote(w.Cause)
	}
	if w.Cause != "" {
		l.WriteString(" (" + w.Cause + ")")
	}
}

func printable(s string) bool {
	return utf8.ValidString(s) && !strings.ContainsFunc(s, func(r rune) bool { return !unicode.IsPrint(r) })
}
