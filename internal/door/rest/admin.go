package rest

import (
	"fmt"
	"net/http"
	"runtime"
	"slices"
	"strings"

	"raftmq/commands"
	"raftmq/internal/attr"
	"raftmq/internal/door/web"
	"raftmq/mq"
)

const installationName = "raftmq"

// Admin returns IBM's administrative API.
func Admin() []web.Route {
	return web.Versioned(1,
		web.Route{Method: http.MethodPost, Pattern: "/admin/action/qmgr/{qmgr}/mqsc", Access: web.Connected, Serve: runCommand},
		web.Route{Method: http.MethodGet, Pattern: "/admin/qmgr", Access: web.LoggedIn, Serve: listQueueManagers},
		web.Route{Method: http.MethodGet, Pattern: "/admin/qmgr/{qmgr}", Access: web.LoggedIn, Serve: listQueueManagers},
		web.Route{Method: http.MethodGet, Pattern: "/admin/installation", Access: web.LoggedIn, Serve: listInstallations},
		web.Route{Method: http.MethodGet, Pattern: "/admin/installation/{installation}", Access: web.LoggedIn, Serve: listInstallations},
	)
}

// details are the optional attributes of one group, such as "extended".
type details map[string]any

// pick keeps those that a query such as attributes=extended.level,extended.description
// names. It passes over the ones that only IBM has.
func (d details) pick(group, query string) details {
	picked := details{}
	for asked := range strings.SplitSeq(query, ",") {
		for name, value := range d {
			if slices.Contains([]string{"*", group, group + ".*", group + "." + name}, asked) {
				picked[name] = value
			}
		}
	}
	return picked
}

type queueManager struct {
	Name     string  `json:"name"`
	State    string  `json:"state"`
	Extended details `json:"extended,omitempty"`
	Status   details `json:"status,omitempty"`
}

// listQueueManagers gives the same answer on every node, since any node serves any client.
func listQueueManagers(w http.ResponseWriter, r *web.Request) error {
	q := r.Query()
	attributes, wantedStatus, wantedState := q.Text("attributes"), q.Text("status"), q.Text("state")
	if err := q.Done(); err != nil {
		return err
	}
	status, err := clusterStatus(r)
	if err != nil {
		return err
	}
	named, state := r.PathValue("qmgr"), "running"
	if named != "" && !slices.Contains(status.QueueManagers, named) {
		return commands.Refusef(mq.QueueManagerNameError, "there is no queue manager %.48q", named).Err()
	}
	if status.Leader == "" {
		state = "starting"
	}
	found := []queueManager{}
	for i, name := range status.QueueManagers {
		if named != "" && name != named || wantedState != "" && wantedState != state {
			continue
		}
		qmgr := queueManager{Name: name, State: state}
		qmgr.Extended = details{"installationName": installationName, "isDefaultQmgr": i == 0}.pick("extended", attributes)
		if wantedStatus != "" && status.Leader != "" {
			if qmgr.Status, err = queueManagerStatus(r, name); err != nil {
				return err
			}
			qmgr.Status = qmgr.Status.pick("status", wantedStatus)
		}
		found = append(found, qmgr)
	}
	return web.WriteJSON(w, http.StatusOK, map[string][]queueManager{"qmgr": found})
}

func queueManagerStatus(r *web.Request, name string) (details, error) {
	conn, err := r.Conn(name)
	if err != nil {
		return nil, err
	}
	result, err := conn.MQSC(r.Context(), "DISPLAY CONN(*)")
	if err != nil {
		return nil, err
	}
	return details{"connectionCount": len(result.Objects)}, nil
}

type installation struct {
	Name     string  `json:"name"`
	Platform string  `json:"platform"`
	Version  string  `json:"version"`
	Extended details `json:"extended,omitempty"`
}

// listInstallations reports the release of IBM MQ that raftmq follows, as DISPLAY QMGR does.
func listInstallations(w http.ResponseWriter, r *web.Request) error {
	q := r.Query()
	attributes := q.Text("attributes")
	if err := q.Done(); err != nil {
		return err
	}
	if named := r.PathValue("installation"); named != "" && named != installationName {
		return web.Errorf(http.StatusNotFound, "there is no installation %.48q: the only one is %s", named, installationName)
	}
	level := attr.QMgr.Attr(attr.CommandLevel).Default.Int
	return web.WriteJSON(w, http.StatusOK, map[string][]installation{"installation": {{
		Name:     installationName,
		Platform: strings.ToLower(attr.QMgr.Attr(attr.Platform).Default.Text),
		Version:  fmt.Sprintf("%d.%d.%d.0", level/100, level/10%10, level%10),
		Extended: details{
			"description": "raftmq, a broker with IBM MQ's model", "operatingSystem": runtime.GOOS, "maximumCommandLevel": level,
		}.pick("extended", attributes),
	}}})
}
