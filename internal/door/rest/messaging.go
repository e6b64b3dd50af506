// Package rest has the HTTP routes of IBM's messaging and admin APIs, and raftmq's own
// for operators. They translate, and hold no messaging rule.
package rest

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"time"

	"raftmq/client"
	"raftmq/internal/door/web"
	"raftmq/mq"
)

const (
	// maxGetWait bounds what one request can hold a connection for.
	maxGetWait = time.Hour
	// messagingTimeout leaves time after the longest wait, and for the longest body.
	messagingTimeout = maxGetWait + 10*time.Minute

	defaultListed, maxListed = 10, 10000
)

// Messaging returns the routes of IBM's messaging API.
func Messaging() []web.Route {
	route := func(method, path string, serve func(http.ResponseWriter, *web.Request) error) web.Route {
		return web.Route{Method: method, Pattern: "/messaging/qmgr/{qmgr}" + path, Access: web.Connected, Timeout: messagingTimeout, Serve: serve}
	}
	return append(web.Versioned(1,
		route(http.MethodPost, "/queue/{queue}/message", putToQueue),
		route(http.MethodGet, "/queue/{queue}/message", browseFirst),
		route(http.MethodDelete, "/queue/{queue}/message", getFirst),
		route(http.MethodGet, "/queue/{queue}/messagelist", listMessageIDs),
	), web.Versioned(2, route(http.MethodPost, "/topic/{topic...}/message", publishToTopic))...)
}

func putToQueue(w http.ResponseWriter, r *web.Request) error {
	return sendMessage(w, r, (*client.Conn).Put, r.PathValue("queue"))
}

func publishToTopic(w http.ResponseWriter, r *web.Request) error {
	return sendMessage(w, r, (*client.Conn).Publish, r.PathValue("topic"))
}

type sender func(*client.Conn, context.Context, string, *mq.Message, ...client.PutOption) (mq.ID, error)

func sendMessage(w http.ResponseWriter, r *web.Request, send sender, to string) error {
	if err := r.Query().Done(); err != nil {
		return err
	}
	msg, err := readDescriptor(r.Header, r.Route.Version)
	if err != nil {
		return err
	}
	var opts []client.PutOption
	var repeated bool
	if key, given, err := soleHeader(r.Header, "Idempotency-Key"); err != nil {
		return err
	} else if given {
		opts = append(opts, client.IdempotencyKey(key), client.ReportDuplicate(&repeated))
	}
	if err := readMessageBody(r, msg); err != nil {
		return err
	}
	conn, err := r.Conn(r.PathValue("qmgr"))
	if err != nil {
		return err
	}
	id, err := send(conn, r.Context(), to, msg, opts...)
	if err != nil {
		return err
	}
	setHeader(w.Header(), messageIDHeader, idText(id, r.Route.Version))
	setHeader(w.Header(), resolvedHeader, conn.QueueManager())
	if repeated {
		w.Header().Set("Idempotent-Replayed", "true")
	}
	w.WriteHeader(http.StatusCreated)
	return nil
}

// withPathQueue has the path's queue open while use runs.
func withPathQueue(w http.ResponseWriter, r *web.Request, opts mq.OpenOptions, use func(*client.Queue) error) error {
	conn, err := r.Conn(r.PathValue("qmgr"))
	if err != nil {
		return err
	}
	q, err := conn.Open(r.Context(), r.PathValue("queue"), opts)
	if err != nil {
		return err
	}
	var closing []client.CloseOption
	if q.Dynamic() == client.NotDynamic {
		setHeader(w.Header(), resolvedHeader, conn.QueueManager())
		err = use(q)
	} else {
		err = &mq.Error{Reason: mq.QueueTypeError, Detail: r.PathValue("queue") + " is a model queue, which holds no messages"}
		closing = append(closing, client.DeletePurge())
	}
	// This follows any settlement, so the socket's next request finds that done.
	if q.Close(context.WithoutCancel(r.Context()), closing...) != nil {
		r.Spoil()
	}
	return err
}

func browseFirst(w http.ResponseWriter, r *web.Request) error {
	query := r.Query()
	opts := append(idFilters(query, r.Route.Version), client.Limit(1))
	if err := query.Done(); err != nil {
		return err
	}
	return withPathQueue(w, r, mq.Browse, func(q *client.Queue) error {
		for msg, err := range q.Browse(r.Context(), opts...) {
			if err == nil {
				err = r.Reserve(len(msg.Body))
			}
			if err != nil {
				return err
			}
			return writeMessage(w, msg, r.Route.Version)
		}
		w.WriteHeader(http.StatusNoContent)
		return nil
	})
}

// getFirst holds the message until the response is written, so a client that has gone,
// or a node that dies first, does not lose it.
func getFirst(w http.ResponseWriter, r *web.Request) error {
	query := r.Query()
	wait := time.Duration(query.Number("wait", 0, 0, int(maxGetWait.Milliseconds()))) * time.Millisecond
	opts := append(idFilters(query, r.Route.Version), client.Limit(1), client.Wait(wait))
	if err := query.Done(); err != nil {
		return err
	}
	// The server notices that a client has gone only once the request's body is read.
	if _, err := r.ReadBody(web.MaxJSONBytes); err != nil {
		return err
	}
	return withPathQueue(w, r, mq.InputShared, func(q *client.Queue) error {
		for d, err := range q.Consume(r.Context(), opts...) {
			if err != nil {
				return err
			}
			if err := errors.Join(r.Context().Err(), r.Reserve(len(d.Body))); err != nil {
				d.Return()
				return err
			}
			if err := writeMessage(w, d.Message, r.Route.Version); err != nil {
				d.Release()
				return err
			}
			d.Ack()
			return nil
		}
		w.WriteHeader(http.StatusNoContent)
		return nil
	})
}

func writeMessage(w http.ResponseWriter, msg *mq.Message, version int) error {
	writeDescriptor(w.Header(), msg, version)
	w.Header().Set("Content-Type", contentTypeOf(msg))
	w.Header().Set("Content-Length", strconv.Itoa(len(msg.Body)))
	w.WriteHeader(http.StatusOK)
	if _, err := w.Write(msg.Body); err != nil {
		return err
	}
	return http.NewResponseController(w).Flush()
}

func listMessageIDs(w http.ResponseWriter, r *web.Request) error {
	type listed struct {
		MessageID     string `json:"messageId"`
		CorrelationID string `json:"correlationId,omitempty"`
		Format        string `json:"format"`
	}
	query := r.Query()
	opts := append(idFilters(query, r.Route.Version), client.Limit(query.Number("limit", defaultListed, 1, maxListed)))
	if err := query.Done(); err != nil {
		return err
	}
	messages := []listed{}
	err := withPathQueue(w, r, mq.Browse, func(q *client.Queue) error {
		for msg, err := range q.Browse(r.Context(), opts...) {
			if err != nil {
				return err
			}
			messages = append(messages, listed{idText(msg.MsgID, r.Route.Version), correlationText(msg, r.Route.Version), msg.Format})
		}
		return nil
	})
	if err != nil && !errors.Is(err, mq.GetInhibited) { // which IBM lists as empty
		return err
	}
	return web.WriteJSON(w, http.StatusOK, map[string][]listed{"messages": messages})
}
