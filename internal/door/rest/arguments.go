package rest

import (
	"bytes"
	"encoding/json"
	"net/http"

	"raftmq/internal/door/web"
	"raftmq/internal/forms"
	"raftmq/mq"
)

func queryID(q *web.Query, name string) mq.ID { return web.Parsed(q, name, forms.ParseID) }

// readExactJSON refuses a field that v lacks: a misspelt one would change what is done.
func readExactJSON(r *web.Request, v any) error {
	var raw json.RawMessage
	if err := r.ReadJSON(&raw); err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(v); err != nil {
		return web.Errorf(http.StatusBadRequest, "the request's JSON does not fit: %.200v", err)
	}
	return nil
}
