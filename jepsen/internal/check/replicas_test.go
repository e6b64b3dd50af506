package check

import (
	"maps"
	"slices"
	"testing"

	"raftmq/jepsen/internal/history"
)

func TestReplicas(t *testing.T) {
	type cluster = history.Inspected
	for name, test := range map[string]struct {
		alter func(*cluster)
		want  []string
	}{
		"all alike":                   {func(*cluster) {}, nil},
		"a digest":                    {func(c *cluster) { c.Replicas[1].Live.Digest, c.Replicas[1].Replayed.Digest = "x", "x" }, []string{"nodes differ"}},
		"a chain":                     {func(c *cluster) { c.Replicas[0].Live.Chain, c.Replicas[0].Replayed.Chain = "x", "x" }, []string{"nodes differ"}},
		"one lags":                    {func(c *cluster) { c.Replicas[2].Live.Index, c.Replicas[2].Replayed.Index = 8, 8 }, []string{"nodes differ"}},
		"a replay":                    {func(c *cluster) { c.Replicas[2].Replayed.Digest = "x" }, []string{"replay differs"}},
		"a directory that ends early": {func(c *cluster) { c.Replicas[2].Replayed = history.Point{} }, []string{"replay differs"}},
		"retention passed the entry":  {func(c *cluster) { c.Replicas[2].Replayed, c.Replicas[2].Base = history.Point{}, 10 }, nil},
		"a damaged directory":         {func(c *cluster) { c.Replicas[0].ReplayError = "bad checksum" }, []string{"replay failed"}},
		"a node out of reach":         {func(c *cluster) { c.Replicas[0] = history.Replica{Name: "n1", LiveError: "gone"} }, []string{"no live state"}},
		"verify complains":            {func(c *cluster) { c.Complaint = "n2 is the odd one out" }, []string{"verify failed"}},
		"no nodes":                    {func(c *cluster) { c.Replicas = nil }, []string{"not inspected"}},
	} {
		var c cluster
		point := history.Point{Index: 9, Chain: "c", Digest: "d"}
		for _, node := range []string{"n1", "n2", "n3"} {
			c.Replicas = append(c.Replicas, history.Replica{Name: node, Live: point, Replayed: point})
		}
		test.alter(&c)
		r := run("replicas", replicas, &history.Round{Clusters: []cluster{c}}, nil)
		if got := slices.Sorted(maps.Keys(r.Broken)); !slices.Equal(got, test.want) {
			t.Errorf("%s: broke %q, want %q: %v", name, got, test.want, r.Violations)
		}
	}
}

func TestARoundThatWasNotInspectedFails(t *testing.T) {
	for name, check := range map[string]checker{"replicas": replicas, "audit": audit} {
		if r := run(name, check, &history.Round{}, nil); len(r.Violations) == 0 {
			t.Errorf("%s passed it", name)
		}
	}
}
