package metrics

import (
	"cmp"
	"slices"

	"raftmq/fsm"
	"raftmq/internal/attr"
	"raftmq/internal/door/web"
)

const (
	defaultFlowNodes = 150
	// maxComparisons bounds the search for the wildcards that take each alias's topic.
	maxComparisons = 200_000
)

// flow is where messages go. Total counts its nodes before the limit.
type flow struct {
	Nodes     []flowNode `json:"nodes"`
	Edges     []flowEdge `json:"edges"`
	Total     int        `json:"total"`
	Truncated bool       `json:"truncated"`
}

type flowNode struct {
	ID       string   `json:"id"`
	Kind     string   `json:"kind"`
	Name     string   `json:"name"`
	Depth    *int     `json:"depth,omitempty"`
	MaxDepth *int     `json:"max_depth,omitempty"`
	PutRate  *float64 `json:"put_rate,omitempty"`
	Status   string   `json:"status,omitempty"`
	Missing  bool     `json:"missing,omitempty"`
}

type flowEdge struct {
	From  string `json:"from"`
	To    string `json:"to"`
	Kind  string `json:"kind"`
	Label string `json:"label,omitempty"`
}

// place names a node. Queues of every type share a kind, as they do a namespace.
type place struct{ kind, name string }

func (p place) id() string { return p.kind + ":" + p.name }

func queueAt(name string) place { return place{"queue", name} }

type link struct {
	from, to    place
	kind, label string
}

// graph holds the links that visible objects declare.
type graph struct {
	view
	links      []link
	places     []place // in the order in which they were met
	neighbours map[place][]place
	statuses   map[place]string // of the channels
	published  []*fsm.TopicStat // by aliases
	partial    bool             // some wildcards were not looked at
}

func (g *graph) link(from, to place, kind, label string) {
	if from.name == "" || to.name == "" {
		return
	}
	g.links = append(g.links, link{from, to, kind, label})
	for _, pair := range [2][2]place{{from, to}, {to, from}} {
		if g.neighbours[pair[0]] == nil {
			g.places = append(g.places, pair[0])
		}
		g.neighbours[pair[0]] = append(g.neighbours[pair[0]], pair[1])
	}
}

func (v view) graph() *graph {
	g := &graph{view: v, neighbours: map[place][]place{}, statuses: map[place]string{}}
	topics := map[string]*fsm.TopicStat{}
	for i := range v.Topics {
		if t := &v.Topics[i]; v.sees.Topic(t) {
			topics[t.Name] = t
		}
	}
	for q := range v.queues {
		g.linkQueue(q, topics)
	}
	g.linkWildcards()
	for sub := range v.subscriptions {
		at, to := place{"subscription", sub.Name}, queueAt(sub.Destination)
		g.link(place{"topic", sub.Topic}, at, "subscribes", "")
		if cmp.Or(sub.DestinationQMgr, v.Name) != v.Name {
			g.link(at, place{"qmgr", sub.DestinationQMgr}, "delivers", sub.Destination)
		} else {
			g.link(at, to, "delivers", "")
		}
	}
	for ch := range v.channels {
		at := place{"channel", ch.Name}
		switch g.statuses[at] = ch.Status; {
		case isSystem(ch.Name) && !channelInUse(ch):
		case ch.TransmissionQueue != "":
			g.link(queueAt(ch.TransmissionQueue), at, "transmits", "")
			g.link(at, place{"qmgr", cmp.Or(ch.RemoteQMgr, ch.ConnectionName)}, "channel", "")
		default:
			g.link(place{"qmgr", ch.RemoteQMgr}, at, "channel", "")
		}
	}
	return g
}

// linkWildcards leads the aliases' topics to the subscriptions whose patterns take them.
func (g *graph) linkWildcards() {
	if len(g.published) == 0 {
		return
	}
	comparisons := 0
	for sub := range g.subscriptions {
		if comparisons += len(g.published); comparisons > maxComparisons {
			g.partial = true
			return
		}
		for _, t := range g.published {
			if t.Topic != sub.Topic && sub.Receives(t) {
				g.link(place{"topic", t.Topic}, place{"subscription", sub.Name}, "subscribes", "")
			}
		}
	}
}

// linkQueue takes the topic objects by their names.
func (g *graph) linkQueue(q *fsm.QueueStat, topics map[string]*fsm.TopicStat) {
	switch at := queueAt(q.Name); {
	case q.Type == attr.QAlias && q.TargetsTopic:
		to := place{"topic", q.Target}
		if t := topics[q.Target]; t != nil {
			if to.name = t.Topic; g.neighbours[to] == nil {
				g.published = append(g.published, t)
			}
		}
		g.link(at, to, "alias", "")
	case q.Type == attr.QAlias:
		g.link(at, queueAt(q.Target), "alias", "")
	case q.Type == attr.QRemote && q.TransmissionQueue != "":
		g.link(at, queueAt(q.TransmissionQueue), "remote", q.Target)
	case q.Type == attr.QRemote:
		g.link(at, place{"qmgr", q.RemoteQMgr}, "remote", q.Target)
	case q.Type == attr.QLocal:
		quality := "BESTEF"
		if q.MustDuplicate {
			quality = "MUSTDUP"
		}
		g.link(at, queueAt(q.StreamQueue), "stream", quality)
		g.link(at, queueAt(q.BackoutQueue), "backout", "")
	}
}

// reach adds what is connected to the starts and not yet seen, nearest first.
func (g *graph) reach(found []place, seen map[place]bool, starts ...place) []place {
	visit := func(places []place) {
		for _, p := range places {
			if !seen[p] {
				seen[p], found = true, append(found, p)
			}
		}
	}
	next := len(found)
	for visit(starts); next < len(found); next++ {
		visit(g.neighbours[found[next]])
	}
	return found
}

// named returns the places that go by a name, a queue or channel with no link too.
func (g *graph) named(name string) []place {
	places := slices.DeleteFunc(slices.Clone(g.places), func(p place) bool { return p.name != name })
	if q := g.Queue(name); q != nil && g.sees.Queue(q) {
		places = append(places, queueAt(name))
	}
	if at := (place{"channel", name}); g.statuses[at] != "" {
		places = append(places, at)
	}
	return places
}

func (g *graph) node(p place) flowNode {
	node := flowNode{ID: p.id(), Kind: p.kind, Name: p.name, Status: g.statuses[p]}
	if p.kind != "queue" {
		return node
	}
	switch q := g.Queue(p.name); {
	case q == nil || !g.sees.Queue(q):
		node.Missing = true
	case q.Type == attr.QLocal:
		node.Depth, node.MaxDepth, node.PutRate = &q.Depth, &q.MaxDepth, new(rounded(g.sample.QueueRates(q).Put))
	case q.Type != attr.QModel:
		node.Kind = queueTypes[q.Type]
	}
	return node
}

func showFlow(v view, r *web.Request) (flow, error) {
	query := r.Query()
	limit, focus := query.Number("limit", defaultFlowNodes, 0, maxLimit), query.Text("focus")
	if err := query.Done(); err != nil {
		return flow{}, err
	}
	g, seen := v.graph(), map[place]bool{}
	var places []place
	if focus != "" {
		places = g.reach(nil, seen, g.named(focus)...)
	} else {
		// One group after another, so that the limit cuts only the last of them short.
		for _, p := range g.places {
			places = g.reach(places, seen, p)
		}
	}
	f := flow{Nodes: []flowNode{}, Edges: []flowEdge{}, Total: len(places), Truncated: g.partial || len(places) > limit}
	shown := map[place]bool{}
	for _, p := range places[:min(limit, len(places))] {
		shown[p], f.Nodes = true, append(f.Nodes, g.node(p))
	}
	for _, l := range g.links {
		if shown[l.from] && shown[l.to] {
			f.Edges = append(f.Edges, flowEdge{l.from.id(), l.to.id(), l.kind, l.label})
		}
	}
	return f, nil
}
