package rest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"raftmq/client"
	"raftmq/internal/door/web"
	"raftmq/internal/forms"
	"raftmq/mq"
)

// The fields that narrow a move cannot be null, blank or zero: a caller's unset
// variable would move the whole queue.
type (
	givenText  string
	givenID    mq.ID
	givenCount int
)

func (t *givenText) UnmarshalJSON(data []byte) error {
	if err := json.Unmarshal(data, (*string)(t)); err != nil || strings.TrimSpace(string(*t)) == "" {
		return errors.New("to, selector and the ids must be strings that are not blank, or be left out")
	}
	return nil
}

func (id *givenID) UnmarshalJSON(data []byte) error {
	var text givenText
	if err := text.UnmarshalJSON(data); err != nil {
		return err
	}
	read, err := forms.ParseID(string(text))
	*id = givenID(read)
	return err
}

func (n *givenCount) UnmarshalJSON(data []byte) error {
	if err := json.Unmarshal(data, (*int)(n)); err != nil || *n < 1 {
		return errors.New("limit must be a whole number from 1, or be left out")
	}
	return nil
}

type moveRequest struct {
	To       givenText  `json:"to"`
	Back     bool       `json:"back"`
	MsgID    givenID    `json:"msg_id"`
	CorrelID givenID    `json:"correl_id"`
	Selector givenText  `json:"selector"`
	Limit    givenCount `json:"limit"`
}

func moveMessages(w http.ResponseWriter, r *web.Request) error {
	var request moveRequest
	// The query is checked too, lest a filter in it be taken to count.
	if err := cmp.Or(readExactJSON(r, &request), r.Query().Done()); err != nil {
		return err
	}
	if request.Back == (request.To != "") {
		return web.Errorf(http.StatusBadRequest, `give either "to" or "back":true`)
	}
	conn, err := r.Conn(r.PathValue("qmgr"))
	if err != nil {
		return err
	}
	options := append(matching(mq.ID(request.MsgID), mq.ID(request.CorrelID), string(request.Selector)), client.Limit(int(request.Limit)))
	var moved int
	if from := r.PathValue("queue"); request.Back {
		moved, err = conn.MoveBack(r.Context(), from, options...)
	} else {
		moved, err = conn.Move(r.Context(), from, string(request.To), options...)
	}
	if err != nil {
		return moveFailure(err, moved)
	}
	return web.WriteJSON(w, http.StatusOK, map[string]int{"moved": moved})
}

// moveFailure says how far a move got. Once it has moved anything it cannot be a 503,
// which invites a retry as though nothing had been done.
func moveFailure(err error, moved int) *web.Error {
	failure := *web.Describe(err)
	failure.Message += fmt.Sprint("; known to be moved before that: ", moved)
	if moved > 0 && failure.Status == http.StatusServiceUnavailable {
		failure.Status = http.StatusBadGateway
	}
	return &failure
}
