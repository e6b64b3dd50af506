package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	"raftmq/mq"
)

// Error is a refusal with its HTTP status.
type Error struct {
	Status  int
	ID      string // IBM's message id; blank for raftmq's own, which is RMQW0, the status and E
	Message string
	Action  string    // what to do about it; may be blank
	Reason  mq.Reason // zero if no MQ call failed
}

func (e *Error) Error() string { return e.Message }

// Errorf returns an *Error with that status.
func Errorf(status int, format string, args ...any) error {
	return &Error{Status: status, Message: fmt.Sprintf(format, args...)}
}

// Describe gives any error its status.
func Describe(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	if e, ok := errors.AsType[*mq.Error](err); ok {
		status, id := statusOf(e.Reason)
		described := &Error{Status: status, ID: id, Message: e.Error(), Reason: e.Reason}
		if e.Reason == mq.CallInterrupted {
			described.Action = "The call may have taken effect. A put is safe to repeat if it has an Idempotency-Key."
		}
		return described
	}
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return &Error{Status: http.StatusServiceUnavailable, Message: "the request ran out of time, or the node is stopping"}
	}
	return &Error{Status: http.StatusInternalServerError, Message: err.Error()}
}

func statusOf(reason mq.Reason) (status int, id string) {
	const callFailed = "MQWB0004E"
	switch reason {
	case mq.NotAuthorized:
		return http.StatusForbidden, "MQWB0103E"
	case mq.TLSError, mq.UnknownChannelName:
		return http.StatusForbidden, callFailed
	case mq.QueueManagerNameError:
		return http.StatusNotFound, "MQWB0009E"
	case mq.UnknownObjectName, mq.UnknownAliasBaseQueue, mq.UnknownRemoteQueueManager, mq.QueueDeleted, mq.NoSubscription:
		return http.StatusNotFound, callFailed
	case mq.PutInhibited, mq.GetInhibited, mq.ClusterPutInhibited:
		return http.StatusMethodNotAllowed, callFailed
	case mq.MessageTooBigForQueue, mq.MessageTooBigForQueueManager, mq.DataLengthError:
		return http.StatusRequestEntityTooLarge, callFailed
	case mq.OptionsError, mq.OptionNotValidForType, mq.ObjectNameError, mq.QueueTypeError, mq.DescriptorError, mq.ExpiryError, mq.PriorityError,
		mq.PersistenceError, mq.PropertyNameError, mq.PropertiesTooBig, mq.TopicStringError, mq.SelectorSyntaxError, mq.SyntaxError,
		mq.WaitIntervalError, mq.MissingReplyToQueue:
		return http.StatusBadRequest, callFailed
	case mq.QueueManagerNotAvailable, mq.HostNotAvailable, mq.ConnectionBroken, mq.ConnectionError, mq.ChannelNotAvailable,
		mq.MaxConnectionsReached, mq.ResourceProblem:
		return http.StatusServiceUnavailable, callFailed
	case mq.CallInterrupted:
		// Not 503, which proxies and clients take to mean that nothing was done.
		return http.StatusBadGateway, callFailed
	default:
		return http.StatusInternalServerError, callFailed
	}
}

// errorBody is IBM's.
type errorBody struct {
	Type           string    `json:"type"`
	ID             string    `json:"msgId"`
	Message        string    `json:"message"`
	Explanation    string    `json:"explanation"`
	Action         string    `json:"action"`
	CompletionCode int       `json:"completionCode"`
	Reason         mq.Reason `json:"reasonCode"`
}

func writeError(w http.ResponseWriter, r *Request, err error) {
	const completionFailed = 2
	e := Describe(err)
	id := cmp.Or(e.ID, fmt.Sprintf("RMQW0%dE", e.Status))
	body := errorBody{Type: "rest", ID: id, Message: id + ": " + e.Message, Explanation: e.Message, Action: e.Action, Reason: e.Reason}
	if e.Reason != 0 {
		body.CompletionCode = completionFailed
	}
	switch e.Status {
	case http.StatusUnauthorized:
		// A browser would put its own dialogue over the console's login page.
		if r.Header.Get("Sec-Fetch-Site") == "" && r.Referer() == "" {
			w.Header().Set("WWW-Authenticate", `Basic realm="raftmq", charset="UTF-8"`)
		}
	case http.StatusServiceUnavailable, http.StatusTooManyRequests:
		w.Header().Set("Retry-After", "1")
	}
	_ = WriteJSON(w, e.Status, map[string][]errorBody{"error": {body}}) // the client has gone
}
