package rest

import (
	"errors"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"

	"raftmq/internal/audit"
	"raftmq/internal/door/web"
	"raftmq/internal/forms"
	"raftmq/internal/mqsc"
	"raftmq/internal/wire"
	"raftmq/mq"
)

const (
	usualRecords, maxRecords = 100, 1000
	maxTraceLines            = 5000
)

// errEnough ends an audit whose answer is full.
var errEnough = errors.New("the answer is full")

// askAudit makes an audit call, and returns its warnings.
func askAudit[Item any](r *web.Request, call string, options any, each func(Item) error) (warnings []string, err error) {
	warnings = []string{}
	err = r.Call(call, options, audit.Receiver(func(p audit.Progress) error {
		if p.Warning != "" {
			warnings = append(warnings, p.Warning)
		}
		return nil
	}, each))
	if mistake, ok := errors.AsType[wire.Mistake](err); ok {
		return nil, web.Errorf(http.StatusBadRequest, "%v", mistake)
	}
	switch {
	case errors.Is(err, errEnough):
		return warnings, nil
	case errors.Is(err, mq.NoMessageAvailable):
		return nil, &web.Error{Status: http.StatusNotFound, Message: err.Error(), Reason: mq.NoMessageAvailable}
	}
	return warnings, err
}

func readMessageFilter(q *web.Query) audit.MessageFilter {
	filter := audit.MessageFilter{CorrelID: queryID(q, "correl_id"), Selector: q.Text("selector"), Text: []byte(q.Text("text"))}
	if id := queryID(q, "msg_id"); !id.IsZero() {
		filter.MsgIDs = []mq.ID{id}
	}
	return filter
}

func auditLog(w http.ResponseWriter, r *web.Request) (err error) {
	q := r.Query()
	limit := q.Number("limit", usualRecords, 1, maxRecords)
	options := audit.LogOptions{
		Filter: audit.Filter{
			From: q.Text("from"), To: q.Text("to"), QMgr: q.Text("qmgr"), Queue: q.Text("queue"), User: q.Text("user"), Outcome: q.Text("outcome"),
			Kinds: strings.FieldsFunc(q.Text("kind"), func(r rune) bool { return r == ',' }), MessageFilter: readMessageFilter(q),
		},
		All:    web.Parsed(q, "all", strconv.ParseBool),
		Before: web.Parsed(q, "before", audit.ParsePlace),
		Newest: limit + 1, // the last only shows that there is another page
	}
	if err := q.Done(); err != nil {
		return err
	}
	var page struct {
		Records  []audit.Line `json:"records"`
		Next     string       `json:"next,omitempty"`
		Warnings []string     `json:"warnings"`
	}
	page.Records = []audit.Line{}
	page.Warnings, err = askAudit(r, wire.CallAuditLog, options, func(line audit.Line) error {
		if len(page.Records) < limit {
			page.Records = append(page.Records, line)
		} else {
			page.Next = page.Records[limit-1].Place().String()
		}
		return nil
	})
	if err != nil {
		return err
	}
	return web.WriteJSON(w, http.StatusOK, page)
}

func auditTrace(w http.ResponseWriter, r *web.Request) (err error) {
	q := r.Query()
	options := audit.TraceOptions{MessageFilter: readMessageFilter(q), From: q.Text("from")}
	if err := q.Done(); err != nil {
		return err
	}
	var trace struct {
		Lines     []audit.TraceLine `json:"lines"`
		Truncated bool              `json:"truncated"`
		Warnings  []string          `json:"warnings"`
	}
	trace.Warnings, err = askAudit(r, wire.CallAuditTrace, options, func(line audit.TraceLine) error {
		if trace.Truncated = len(trace.Lines) == maxTraceLines; trace.Truncated {
			return errEnough
		}
		trace.Lines = append(trace.Lines, line)
		return nil
	})
	if err != nil {
		return err
	}
	return web.WriteJSON(w, http.StatusOK, trace)
}

// pastMoment is the last entry that an answer includes.
type pastMoment struct {
	Index uint64    `json:"index"`
	Time  time.Time `json:"time"`
}

// take returns the refusal that the request would have met then.
func (p *pastMoment) take(moment *audit.Moment) error {
	if refusal := moment.Reply.Refusal; refusal != nil {
		return refusal.Err()
	}
	p.Index, p.Time = moment.Index, moment.Time
	return nil
}

func auditDisplay(w http.ResponseWriter, r *web.Request) error {
	q := r.Query()
	request := audit.AtRequest{When: q.Required("when"), QMgr: q.Text("qmgr"), Command: q.Required("command")}
	if err := q.Done(); err != nil {
		return err
	}
	var answer struct {
		pastMoment
		Objects []map[string]any `json:"objects"`
		Text    string           `json:"text"`
	}
	_, err := askAudit(r, wire.CallAuditAt, request, func(moment audit.Moment) error {
		answer.Objects = make([]map[string]any, len(moment.Reply.Objects))
		for i, object := range moment.Reply.Objects {
			answer.Objects[i] = forms.Object(object)
		}
		answer.Text = strings.Join(forms.Blocks(mqsc.Headline(&moment.Reply), moment.Reply.Objects), "")
		return answer.take(&moment)
	})
	if err != nil {
		return err
	}
	return web.WriteJSON(w, http.StatusOK, answer)
}

// auditMessages has a count for its cursor, since the past does not change.
func auditMessages(w http.ResponseWriter, r *web.Request) (err error) {
	q := r.Query()
	page := newMessagePage(q)
	request := audit.BrowseRequest{
		When: q.Required("when"), QMgr: q.Text("qmgr"), Queue: q.Required("queue"),
		MsgID: page.msgID, CorrelID: page.correlID, Selector: page.selector, Skip: int(min(page.after, math.MaxInt32)), Limit: page.limit + 1,
	}
	if err := q.Done(); err != nil {
		return err
	}
	var moment pastMoment
	page.Warnings, err = askAudit(r, wire.CallAuditBrowse, request, func(item audit.Browsed) error {
		switch {
		case item.Moment != nil:
			return moment.take(item.Moment)
		case page.Next != "":
			return errEnough
		case page.full():
			page.Next = strconv.Itoa(request.Skip + len(page.Messages))
		default:
			page.add(item.Message.Message)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return web.WriteJSON(w, http.StatusOK, struct {
		pastMoment
		*messagePage
	}{moment, page})
}
