package rest

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"raftmq/internal/amqpid"
	"raftmq/internal/door/web"
	"raftmq/mq"
)

// The headers that carry a message's descriptor, as IBM spells them.
const (
	descriptorPrefix  = "ibm-mq-md-"
	messageIDHeader   = descriptorPrefix + "messageId"
	correlationHeader = descriptorPrefix + "correlationId"
	expiryHeader      = descriptorPrefix + "expiry"
	persistenceHeader = descriptorPrefix + "persistence"
	replyToHeader     = descriptorPrefix + "replyTo"
	priorityHeader    = descriptorPrefix + "priority"
	propertiesHeader  = "ibm-mq-usr"
	resolvedHeader    = "ibm-mq-resolved-qmgr"
)

const (
	// jmsVersion is the version from which ids, priorities and properties are JMS's.
	jmsVersion = 3
	// olderPriority is that of a put in the versions before it.
	olderPriority       = 4
	maxExpiryMillis     = 99999999900
	maxCorrelationBytes = 256
)

// soleHeader refuses a header that is repeated.
func soleHeader(h http.Header, name string) (value string, given bool, err error) {
	if len(h.Values(name)) > 1 {
		return "", true, web.Errorf(http.StatusBadRequest, "the header %s is given more than once", name)
	}
	return h.Get(name), len(h.Values(name)) == 1, nil
}

// setHeader keeps IBM's spelling, for the scripts that search for it.
func setHeader(h http.Header, name, value string) { h[name] = []string{value} }

// isPlainText reports whether a header can hold text between quotes as it is.
func isPlainText(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, unicode.IsControl)
}

// fitsHeader reports whether text comes out of a header as it went in.
func fitsHeader(text string) bool {
	return text != "" && isPlainText(text) && text == strings.TrimSpace(text)
}

// readDescriptor returns a message with all that a put's headers say.
func readDescriptor(h http.Header, version int) (*mq.Message, error) {
	properties, err := parseProperties(strings.Join(h.Values(propertiesHeader), ","))
	if err != nil {
		return nil, &web.Error{Status: http.StatusBadRequest, ID: "MQWB0302E", Message: fmt.Sprintf("the header %s: %v", propertiesHeader, err),
			Action: `Give name;value;type for each property, with commas between, such as colour;"red";string,n;5;integer.`}
	}
	msg := &mq.Message{Persistence: mq.NotPersistent, Properties: properties}
	if version < jmsVersion {
		msg.Priority = mq.PriorityOf(olderPriority)
	}
	for _, name := range slices.Sorted(maps.Keys(h)) {
		if name = strings.ToLower(name); !strings.HasPrefix(name, descriptorPrefix) {
			continue
		}
		value, _, err := soleHeader(h, name)
		if err != nil {
			return nil, err
		}
		if value == "" { // as tools send for a field that was left blank
			continue
		}
		if err := setDescriptorField(msg, name, value, version); err != nil {
			return nil, web.Errorf(http.StatusBadRequest, "the header %.64s: %v", name, err)
		}
	}
	return msg, nil
}

func setDescriptorField(msg *mq.Message, name, value string, version int) (err error) {
	is := func(header string) bool { return strings.EqualFold(name, header) }
	says := func(word string) bool { return strings.EqualFold(value, word) }
	var n int64
	switch {
	case is(messageIDHeader):
		msg.MsgID, err = parseHexID(value)
	case is(correlationHeader):
		var isText bool
		if msg.CorrelID, isText, err = parseCorrelation(value, version); isText {
			msg.Properties[amqpid.CorrelationIDProperty] = mq.ValueOf(value)
		}
	case is(expiryHeader) && says("unlimited"):
	case is(expiryHeader):
		n, err = parseWithin(value, maxExpiryMillis)
		msg.Expiry = time.Duration(n) * time.Millisecond
	case is(persistenceHeader) && says("persistent"):
		msg.Persistence = mq.Persistent
	case is(persistenceHeader) && says("nonPersistent"):
	case is(persistenceHeader):
		err = fmt.Errorf("%.64q is neither persistent nor nonPersistent", value)
	case is(priorityHeader) && says("asDestination"):
		msg.Priority = mq.Priority{}
	case is(priorityHeader):
		n, err = parseWithin(value, mq.MaxPriority)
		msg.Priority = mq.PriorityOf(int(n))
	case is(replyToHeader):
		var at bool
		msg.ReplyToQ, msg.ReplyToQMgr, at = strings.Cut(value, "@")
		if !isReplyName(msg.ReplyToQ) || at && !isReplyName(msg.ReplyToQMgr) {
			err = fmt.Errorf("%.100q is neither QUEUE nor QUEUE@QMGR", value)
		}
	default:
		err = errors.New("there is no such header")
	}
	return err
}

func parseWithin(text string, most int64) (int64, error) {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < 0 || n > most {
		return 0, fmt.Errorf("%.64q is not a whole number from 0 to %d", text, most)
	}
	return n, nil
}

func isReplyName(name string) bool { return fitsHeader(name) && !strings.Contains(name, "@") }

func parseHexID(text string) (mq.ID, error) {
	id, err := mq.ParseID(text)
	if err != nil || len(strings.TrimPrefix(text, "ID:")) != 2*len(id) {
		return mq.ID{}, fmt.Errorf("%.64q is not an id of %d hex digits", text, 2*len(id))
	}
	return id, nil
}

// parseCorrelation folds an application's own text as the AMQP door does, so that a
// JMS client sees and selects the same id.
func parseCorrelation(text string, version int) (id mq.ID, isText bool, err error) {
	if version < jmsVersion {
		id, err = parseHexID(text)
		return id, false, err
	}
	if id, err := parseHexID(text); err == nil && strings.HasPrefix(text, "ID:") {
		return id, false, nil
	}
	if len(text) > maxCorrelationBytes || !fitsHeader(text) {
		return id, false, fmt.Errorf("give ID: and 48 hex digits, or 1 to %d bytes of printable text", maxCorrelationBytes)
	}
	return amqpid.Fold(text), true, nil
}

func idText(id mq.ID, version int) string {
	if version < jmsVersion {
		return id.String()
	}
	return "ID:" + id.String()
}

// correlationText is blank if there is no id. Given in a query, it finds the message.
func correlationText(msg *mq.Message, version int) string {
	text, kept := amqpid.CorrelationID(msg)
	if !kept && msg.ApplOriginData == amqpid.Origin {
		text = amqpid.Unfold(msg.CorrelID)
	}
	if msg.CorrelID.IsZero() {
		return ""
	}
	if id, isText, _ := parseCorrelation(text, version); isText && id == msg.CorrelID {
		return text
	}
	return idText(msg.CorrelID, version)
}

// writeDescriptor leaves out what a header would change.
func writeDescriptor(h http.Header, msg *mq.Message, version int) {
	setHeader(h, messageIDHeader, idText(msg.MsgID, version))
	correlation := correlationText(msg, version)
	if correlation != "" {
		setHeader(h, correlationHeader, correlation)
	}
	expiry, persistence := "unlimited", "nonPersistent"
	if msg.Expiry > 0 {
		expiry = strconv.FormatInt(max(msg.Expiry.Milliseconds(), 1), 10)
	}
	if msg.Persistence == mq.Persistent {
		persistence = "persistent"
	}
	setHeader(h, expiryHeader, expiry)
	setHeader(h, persistenceHeader, persistence)
	if isReplyName(msg.ReplyToQ) && msg.ReplyToQMgr == "" {
		setHeader(h, replyToHeader, msg.ReplyToQ)
	} else if isReplyName(msg.ReplyToQ) && isReplyName(msg.ReplyToQMgr) {
		setHeader(h, replyToHeader, msg.ReplyToQ+"@"+msg.ReplyToQMgr)
	}
	h.Set("Raftmq-Backout-Count", strconv.Itoa(msg.BackoutCount))
	if version < jmsVersion {
		return
	}
	setHeader(h, priorityHeader, strconv.Itoa(msg.Priority.Level()))
	properties := maps.Clone(msg.Properties)
	if properties[amqpid.CorrelationIDProperty] == mq.ValueOf(correlation) {
		delete(properties, amqpid.CorrelationIDProperty)
	}
	text, omitted := formatProperties(properties)
	if text != "" {
		setHeader(h, propertiesHeader, text)
	}
	if omitted > 0 {
		h.Set("Raftmq-Omitted-Properties", strconv.Itoa(omitted))
	}
}
