package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"raftmq/jepsen/internal/history"
)

// A chart's measures, in the units of its viewBox. The rate lies above the
// latency, and that above the lanes of faults, on one axis of time.
const (
	chartWidth  = 1100
	plotLeft    = 72
	plotRight   = 1084
	panelHeight = 130
	rateTop     = 30
	latencyTop  = rateTop + panelHeight + 40
	lanesTop    = latencyTop + panelHeight + 14
	rowHeight   = 16
	laneGap     = 4
	axisHeight  = 24
	// minBarWidth keeps a fault that takes no time in reach of the pointer.
	minBarWidth = 3
	letterWidth = 6

	maxTimeTicks = 12
	maxRateTicks = 4
)

// chart is a round's picture, ready for the template.
type chart struct {
	Width, Height, Left, Right, PlotWidth int
	Top, Bottom, PlotHeight               int
	Panels                                []panel
	Lanes                                 []lane
	Times                                 []tick
	Violations                            []tick
	Calm                                  float64 // 0 if there was no fault, or the round broke off before

	end history.Time
}

type panel struct {
	Heading, Note string
	Top           int
	Ticks         []tick
	Lines         []line
}

type line struct{ Name, Path string }

type tick struct {
	At    float64
	Label string
}

type lane struct {
	Family      string
	Top, Height int
	Bars        []bar
}

type bar struct {
	X, Width     float64
	Y            int
	Label, Title string
}

func newChart(r Round) chart {
	c := chart{Width: chartWidth, Left: plotLeft, Right: plotRight, PlotWidth: plotRight - plotLeft, Top: rateTop, end: max(r.End, time.Second)}
	c.Panels = []panel{c.ratePanel(r), c.latencyPanel(r)}
	c.Lanes, c.Bottom = c.lanes(r.Faults)
	c.Height, c.PlotHeight = c.Bottom+axisHeight, c.Bottom-c.Top
	step := roundStep(c.end.Seconds() / maxTimeTicks)
	for t := time.Duration(0); t <= c.end; t += time.Duration(step) * time.Second {
		c.Times = append(c.Times, tick{c.x(t), fmt.Sprintf("%d s", t/time.Second)})
	}
	for _, v := range r.Violations() {
		c.Violations = append(c.Violations, tick{c.x(v.At), fmt.Sprintf("%s: %s, at %s", v.Checker, v.Rule, moment(v.At))})
	}
	if len(r.Faults) > 0 && r.Calm > 0 {
		c.Calm = c.x(r.Calm)
	}
	return c
}

func (c chart) x(t history.Time) float64 {
	return tenths(plotLeft + (plotRight-plotLeft)*float64(min(max(t, 0), c.end))/float64(c.end))
}

// y places a fraction of a panel's range.
func (p panel) y(fraction float64) float64 { return tenths(float64(p.Top) + panelHeight*(1-fraction)) }

func tenths(f float64) float64 { return math.Round(f*10) / 10 }

// roundStep returns the least of 1, 2, 5, 10, 20 and so on that is enough.
func roundStep(atLeast float64) int {
	for power := 1; ; power *= 10 {
		for _, digit := range []int{1, 2, 5} {
			if float64(digit*power) >= atLeast {
				return digit * power
			}
		}
	}
}

// path joins the slices' points, and breaks where one has none. A point alone shows as a dot.
func (c chart) path(r Round, y func(slice) (float64, bool)) string {
	var path strings.Builder
	joined := false
	for n, s := range r.slices {
		at, ok := y(s)
		x := c.x(time.Duration(n)*r.sliceWidth + r.sliceWidth/2)
		switch {
		case ok && joined:
			fmt.Fprintf(&path, "L%g %g", x, at)
		case ok:
			fmt.Fprintf(&path, "M%g %gh0", x, at)
		}
		joined = ok
	}
	return path.String()
}

func (c chart) ratePanel(r Round) panel {
	p, most := panel{Heading: "Operations a second", Top: rateTop}, 1
	for _, s := range r.slices {
		most = max(most, s.OK, s.Failed, s.Unknown)
	}
	rate := func(n int) float64 { return float64(n) / max(r.sliceWidth, sliceStep).Seconds() }
	step := roundStep(rate(most) / maxRateTicks)
	top := step * int(math.Ceil(rate(most)/float64(step)))
	for n := 0; n <= top; n += step {
		p.Ticks = append(p.Ticks, tick{p.y(float64(n) / float64(top)), count(n)})
	}
	y := func(n int) float64 { return p.y(rate(n) / float64(top)) }
	p.Lines = []line{
		{"ok", c.path(r, func(s slice) (float64, bool) { return y(s.OK), true })},
		{"failed", c.path(r, func(s slice) (float64, bool) { return y(s.Failed), s.Failed > 0 })},
		{"unknown", c.path(r, func(s slice) (float64, bool) { return y(s.Unknown), s.Unknown > 0 })},
	}
	return p
}

func (c chart) latencyPanel(r Round) panel {
	const floor = 10 * time.Microsecond
	p := panel{Heading: "Latency", Note: "of calls that succeeded, apart from those that wait for a message", Top: latencyTop}
	low, high := time.Millisecond, 100*time.Millisecond
	for _, s := range r.slices {
		for s.median > 0 && s.median < low && low > floor {
			low /= 10
		}
		for s.p99 > high {
			high *= 10
		}
	}
	y := func(d time.Duration) float64 {
		return p.y(math.Log(float64(max(d, low))/float64(low)) / math.Log(float64(high)/float64(low)))
	}
	for d := low; d <= high; d *= 10 {
		p.Ticks = append(p.Ticks, tick{y(d), span(d)})
	}
	p.Lines = []line{
		{"p99", c.path(r, func(s slice) (float64, bool) { return y(s.p99), s.p99 > 0 })},
		{"median", c.path(r, func(s slice) (float64, bool) { return y(s.median), s.median > 0 })},
	}
	return p
}

// lanes gives each family a lane, with as many rows as it has faults at once.
func (c chart) lanes(faults []history.Fault) (lanes []lane, bottom int) {
	byFamily := map[string][]history.Fault{}
	for _, fault := range slices.SortedStableFunc(slices.Values(faults), func(a, b history.Fault) int { return cmp.Compare(a.Start, b.Start) }) {
		byFamily[fault.Family] = append(byFamily[fault.Family], fault)
	}
	bottom = lanesTop
	for _, name := range slices.Sorted(maps.Keys(byFamily)) {
		l := lane{Family: name, Top: bottom}
		var rowEnds []history.Time
		for _, fault := range byFamily[name] {
			row := slices.IndexFunc(rowEnds, func(end history.Time) bool { return end <= fault.Start })
			if row < 0 {
				row, rowEnds = len(rowEnds), append(rowEnds, 0)
			}
			rowEnds[row] = fault.End
			l.Bars = append(l.Bars, c.bar(fault, l.Top+row*rowHeight))
		}
		l.Height = len(rowEnds) * rowHeight
		lanes, bottom = append(lanes, l), bottom+l.Height+laneGap
	}
	return lanes, bottom
}

func (c chart) bar(fault history.Fault, y int) bar {
	b := bar{X: c.x(fault.Start), Y: y, Title: fmt.Sprintf("%s, from %s to %s\n%s", fault.Name, moment(fault.Start), moment(fault.End), fault.Detail)}
	if b.Width = tenths(max(c.x(fault.End)-b.X, minBarWidth)); b.Width > float64(letterWidth*(len(fault.Name)+1)) {
		b.Label = fault.Name
	}
	return b
}
