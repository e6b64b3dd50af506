package history

import (
	"os"
	"path/filepath"
	"reflect"
	"testing"
)

func TestARoundLoadsAsItWasSaved(t *testing.T) {
	round := &Round{Plan: Plan{Seed: 7}, Ops: []Op{{Kind: Put, Value: 1}, {Kind: Get}}, Clusters: []Inspected{
		{Replicas: []Replica{{Name: "n1", Live: Point{9, "c", "d"}}}, Trail: Trail{Records: []Record{{Index: 1, Value: 1}, {Index: 2}}}},
		{Far: true, Trail: Trail{Base: 4, Records: []Record{{Index: 5, Deliveries: []Delivery{{"a", "m1"}}}}}},
	}}
	path := filepath.Join(t.TempDir(), "history.jsonl.gz")
	if err := round.Save(path); err != nil {
		t.Fatal(err)
	}
	if got, err := Load(path); err != nil || !reflect.DeepEqual(got, round) {
		t.Errorf("got %+v, %v\nwant %+v", got, err, round)
	}
	saved, err := os.ReadFile(path)
	if err == nil {
		err = os.WriteFile(path, saved[:len(saved)-1], 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	if _, err := Load(path); err == nil {
		t.Error("a file that was cut short was loaded")
	}
}
