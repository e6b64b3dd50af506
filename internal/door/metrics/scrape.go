package metrics

import (
	"net/http"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	dto "github.com/prometheus/client_model/go"

	"raftmq/internal/door/web"
)

// maxScrapes is how many are gathered at once. Others wait their turn, since each
// holds all its series in memory.
const maxScrapes = 2

// scrape gives every node's own metrics, and on the leader alone those of the members
// and objects, so that a sum over the nodes counts each once.
func (m *Monitor) scrape(w http.ResponseWriter, r *web.Request) error {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), collector(func(out exporter) {
		own := m.node.Measures()
		if out.node(own); own.Leader != own.Name {
			return
		}
		status := m.members(r.Context())
		out.members(status)
		sample, views := m.views(r.Caller)
		targets := streamTargets(sample.Census)
		for _, v := range views {
			out.qmgr(v, status, targets)
		}
	}))
	// The turn ends before the answer is sent, so a client that does not read keeps nobody waiting.
	inTurn := prometheus.GathererFunc(func() ([]*dto.MetricFamily, error) {
		select {
		case m.scrapes <- struct{}{}:
			defer func() { <-m.scrapes }()
			return registry.Gather()
		case <-r.Context().Done():
			return nil, r.Context().Err()
		}
	})
	// One bad series must not hide all the others.
	promhttp.HandlerFor(inTurn, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError}).ServeHTTP(w, r.Request)
	return nil
}

// collector declares nothing beforehand, which client_golang calls unchecked.
type collector func(exporter)

func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) { c(out) }

// exporter takes the series of one scrape.
type exporter chan<- prometheus.Metric

// metric is a name, and the way to its value in a Subject. ok is false where it has none.
type metric[Subject any] struct {
	name, help string
	kind       prometheus.ValueType
	value      func(Subject) (value float64, ok bool)
}

type amount interface {
	~int | ~int64 | ~uint64 | ~float64
}

func gauge[Subject any, N amount](name, help string, value func(Subject) N) metric[Subject] {
	return metric[Subject]{name, help, prometheus.GaugeValue, func(s Subject) (float64, bool) { return float64(value(s)), true }}
}

func counter[Subject any, N amount](name, help string, value func(Subject) N) metric[Subject] {
	m := gauge(name, help, value)
	m.kind = prometheus.CounterValue
	return m
}

// flag is a gauge of 1 or 0.
func flag[Subject any](name, help string, holds func(Subject) bool) metric[Subject] {
	return gauge(name, help, func(s Subject) int {
		if holds(s) {
			return 1
		}
		return 0
	})
}

// where leaves the series out for other subjects.
func (m metric[Subject]) where(applies func(Subject) bool) metric[Subject] {
	value := m.value
	m.value = func(s Subject) (float64, bool) {
		if !applies(s) {
			return 0, false
		}
		return value(s)
	}
	return m
}

// table is metrics that have the same labels.
type table[Subject any] struct {
	metrics []metric[Subject]
	descs   []*prometheus.Desc
}

func newTable[Subject any](labels []string, metrics ...metric[Subject]) table[Subject] {
	t := table[Subject]{metrics: metrics}
	for _, m := range metrics {
		t.descs = append(t.descs, prometheus.NewDesc(m.name, m.help, labels, nil))
	}
	return t
}

func (t table[Subject]) export(out exporter, s Subject, labels ...string) {
	for i, label := range labels {
		labels[i] = strings.ToValidUTF8(label, "\uFFFD")
	}
	pairs := prometheus.MakeLabelPairs(t.descs[0], labels)
	for i, m := range t.metrics {
		if value, ok := m.value(s); ok {
			out <- series{t.descs[i], m.kind, value, pairs}
		}
	}
}

// series shares its labels with the subject's others. A constant metric of client_golang
// copies them, which would be most of the memory of a large scrape.
type series struct {
	desc   *prometheus.Desc
	kind   prometheus.ValueType
	value  float64
	labels []*dto.LabelPair
}

func (s series) Desc() *prometheus.Desc { return s.desc }

func (s series) Write(out *dto.Metric) error {
	if out.Label = s.labels; s.kind == prometheus.CounterValue {
		out.Counter = &dto.Counter{Value: new(s.value)}
	} else {
		out.Gauge = &dto.Gauge{Value: new(s.value)}
	}
	return nil
}
