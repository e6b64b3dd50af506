package rest

import (
	_ "embed"
	"encoding/json"
	"net/http"
	"time"

	"raftmq/cluster"
	"raftmq/internal/door/web"
	"raftmq/internal/wire"
)

//go:embed openapi.yaml
var openAPI []byte

// Operations returns the routes for operators that IBM lacks.
func Operations() []web.Route {
	const get, post = http.MethodGet, http.MethodPost
	return []web.Route{
		{Method: get, Pattern: "/raftmq/v1/openapi.yaml", Access: web.Anyone, Serve: serveOpenAPI},
		{Method: get, Pattern: "/raftmq/v1/status", Access: web.LoggedIn, Serve: showStatus},
		{Method: get, Pattern: "/raftmq/v1/mqsc/help", Access: web.LoggedIn, Serve: promptHelp},
		{Method: post, Pattern: "/raftmq/v1/qmgr/{qmgr}/mqsc", Access: web.Connected, Serve: promptRun},
		{Method: post, Pattern: "/raftmq/v1/qmgr/{qmgr}/mqsc/completions", Access: web.Connected, Serve: promptComplete},
		{Method: get, Pattern: "/raftmq/v1/qmgr/{qmgr}/queue/{queue}/messages", Access: web.Connected, Serve: browsePage},
		{Method: post, Pattern: "/raftmq/v1/qmgr/{qmgr}/queue/{queue}/move", Access: web.Connected, Serve: moveMessages, Timeout: longWork},
		{Method: get, Pattern: "/raftmq/v1/audit/log", Access: web.LoggedIn, Serve: auditLog, Timeout: longWork},
		{Method: get, Pattern: "/raftmq/v1/audit/trace", Access: web.LoggedIn, Serve: auditTrace, Timeout: longWork},
		{Method: get, Pattern: "/raftmq/v1/audit/display", Access: web.LoggedIn, Serve: auditDisplay, Timeout: longWork},
		{Method: get, Pattern: "/raftmq/v1/audit/messages", Access: web.LoggedIn, Serve: auditMessages, Timeout: longWork},
	}
}

// longWork bounds what grows with a queue's depth or the history's length.
const longWork = 10 * time.Minute

func serveOpenAPI(w http.ResponseWriter, _ *web.Request) error {
	w.Header().Set("Content-Type", "application/yaml")
	_, err := w.Write(openAPI)
	return err
}

func clusterStatus(r *web.Request) (status cluster.Status, err error) {
	err = r.Call(wire.CallStatus, nil, func(item json.RawMessage) error { return json.Unmarshal(item, &status) })
	return status, err
}

func showStatus(w http.ResponseWriter, r *web.Request) error {
	status, err := clusterStatus(r)
	if err != nil {
		return err
	}
	status.QueueManagers = append([]string{}, status.QueueManagers...) // there are none until the cluster forms
	return web.WriteJSON(w, http.StatusOK, status)
}
