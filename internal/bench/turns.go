package bench

import (
	"fmt"
	"slices"
	"time"
)

// spread sums up one figure over the turns.
type spread struct {
	Median float64 `json:"median"`
	Least  float64 `json:"least"`
	Most   float64 `json:"most"`
}

// spreadOf needs at least one turn.
func spreadOf[T any](turns []T, figure func(T) float64) spread {
	values := make([]float64, len(turns))
	for i, turn := range turns {
		values[i] = figure(turn)
	}
	return summarise(values)
}

func summarise(values []float64) spread {
	slices.Sort(values)
	last := len(values) - 1
	return spread{Median: (values[last/2] + values[(last+1)/2]) / 2, Least: values[0], Most: values[last]}
}

// ratioOf compares each turn with the base's turn beside it, so that a slow spell
// of the machine falls on both.
func ratioOf[T any](turns, base []T, figure func(T) float64) spread {
	ratios := make([]float64, len(turns))
	for i := range turns {
		ratios[i] = ratio(figure(turns[i]), figure(base[i]))
	}
	return summarise(ratios)
}

// ratio is zero when the base was too small to be measured, since JSON has no infinity.
func ratio(figure, base float64) float64 {
	if base <= 0 {
		return 0
	}
	return figure / base
}

// text gives the figures with so many decimals.
func (s spread) text(decimals int) string {
	return fmt.Sprintf("%.*f (%.*f to %.*f)", decimals, s.Median, decimals, s.Least, decimals, s.Most)
}

// byTurns measures every case in each turn, and returns the figures by case. The
// case that goes first changes, so that none always follows the same other.
func byTurns[Case, Figures any](turns int, cases []Case, measure func(Case) (Figures, error)) ([][]Figures, error) {
	figures := make([][]Figures, len(cases))
	for turn := range turns {
		for i := range cases {
			next := (turn + i) % len(cases)
			measured, err := measure(cases[next])
			if err != nil {
				return nil, err
			}
			figures[next] = append(figures[next], measured)
		}
	}
	return figures, nil
}

// waits is how long each call of a turn took. There is at least one.
type waits struct {
	each    []time.Duration
	elapsed time.Duration
}

func (w waits) rate() float64    { return float64(len(w.each)) / w.elapsed.Seconds() }
func (w waits) p50() float64     { return milliseconds(percentile(w.each, 0.5)) }
func (w waits) p99() float64     { return milliseconds(percentile(w.each, 0.99)) }
func (w waits) longest() float64 { return milliseconds(slices.Max(w.each)) }
