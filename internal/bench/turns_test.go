package bench

import (
	"reflect"
	"testing"
)

func TestCasesTakeTurnsAtGoingFirst(t *testing.T) {
	order := ""
	figures, err := byTurns(3, []string{"a", "b", "c"}, func(name string) (int, error) {
		order += name
		return len(order), nil
	})
	if want := [][]int{{1, 6, 8}, {2, 4, 9}, {3, 5, 7}}; err != nil || order != "abcbcacab" || !reflect.DeepEqual(figures, want) {
		t.Fatalf("the order was %s, with the figures %v and the error %v", order, figures, err)
	}
}

func TestRatiosAreOfTurnsSideBySide(t *testing.T) {
	same := func(figure float64) float64 { return figure }
	got := ratioOf([]float64{40, 3, 100, 2}, []float64{10, 1, 100, 1}, same)
	if want := (spread{Median: 2.5, Least: 1, Most: 4}); got != want {
		t.Fatalf("got %+v, want %+v", got, want)
	}
}
