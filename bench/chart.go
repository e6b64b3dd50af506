package main

import (
	"fmt"
	"html"
	"io"
	"slices"
	"strings"
)

// The chart's layout, in pixels.
const (
	chartColumns = 2
	chartMargin  = 20
	headerHeight = 56
	panelWidth   = 420
	panelHeading = 24
	panelGap     = 20
	rowHeight    = 22
	barHeight    = 14
	nameWidth    = 108
	barWidth     = 220
	textBaseline = 11 // from the top of a bar
	textGap      = 6
)

// The chart has a background of its own, so that it reads on any page, whichever scheme the viewer reports.
const chartStyle = `<style>
text { font: 12px system-ui, -apple-system, "Segoe UI", Helvetica, Arial, sans-serif; fill: #1f2328 }
.title { font-size: 15px; font-weight: 600 } .heading { font-weight: 600 } .note { fill: #59636e; font-weight: 400 }
.page { fill: #ffffff } .range { stroke: #1f2328; fill: none }
.own { fill: #2f81f7 } .synced { fill: #9198a1 } .unsynced { fill: none; stroke: #9198a1 }
@media (prefers-color-scheme: dark) {
  text { fill: #e6edf3 } .note { fill: #9198a1 } .page { fill: #0d1117 } .range { stroke: #e6edf3 } .synced { fill: #656c76 }
}
</style>
`

// chart draws a panel of bars for each measure, on its own linear scale from zero.
func chart(records []record) string {
	panels := slices.DeleteFunc(slices.Clone(chartMeasures), func(m measure) bool { return !m.taken(records) })
	rows := measured(records)
	panelHeight := panelHeading + len(rows)*rowHeight + panelGap
	width := 2*chartMargin + chartColumns*panelWidth
	height := chartMargin + headerHeight + (len(panels)+chartColumns-1)/chartColumns*panelHeight

	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" role="img">`+"\n", width, height)
	svg.WriteString("<title>raftmq, NATS JetStream and RabbitMQ under the same workloads</title>\n" + chartStyle)
	svg.WriteString(`<rect class="page" width="100%" height="100%" rx="6"/>` + "\n")
	fmt.Fprintf(&svg, `<g transform="translate(%d %[1]d)">
<text class="title" y="14">Three nodes and their clients on one machine</text>
<text class="note" y="34">A bar is the median, and its line the range. A hollow bar's system acknowledges a put before it is synced.</text>
</g>
`, chartMargin)
	for i, m := range panels {
		fmt.Fprintf(&svg, `<g transform="translate(%d %d)">`+"\n", chartMargin+i%chartColumns*panelWidth, chartMargin+headerHeight+i/chartColumns*panelHeight)
		drawPanel(&svg, m, rows, records)
		svg.WriteString("</g>\n")
	}
	svg.WriteString("</svg>\n")
	return svg.String()
}

func drawPanel(svg io.Writer, m measure, rows []system, records []record) {
	better := "lower"
	if m.higherIsBetter {
		better = "higher"
	}
	fmt.Fprintf(svg, `<text class="heading" y="%d">%s <tspan class="note">(%s is better)</tspan></text>`+"\n", textBaseline, html.EscapeString(m.label), better)

	var highest float64
	for _, r := range records {
		highest = slices.Max(append(samples{highest}, m.in(r)...))
	}
	x := func(value float64) float64 {
		if highest == 0 {
			return nameWidth
		}
		return nameWidth + barWidth*value/highest
	}
	for i, s := range rows {
		top := panelHeading + i*rowHeight
		fmt.Fprintf(svg, `<text y="%d">%s</text>`, top+textBaseline, html.EscapeString(s.title))
		values := m.of(records, s.name)
		if len(values) == 0 {
			fmt.Fprintf(svg, `<text class="note" x="%d" y="%d">not run</text>`+"\n", nameWidth, top+textBaseline)
			continue
		}
		// A bar is never too thin to see.
		fmt.Fprintf(svg, `<rect class="%s" x="%d" y="%d" width="%.1f" height="%d"/>`, barClass(s), nameWidth, top, max(x(values.median())-nameWidth, 1), barHeight)
		fmt.Fprintf(svg, `<path class="range" d="M%.1f %dH%.1f"/>`, x(values.least()), top+barHeight/2, x(values.most()))
		fmt.Fprintf(svg, `<text x="%.1f" y="%d">%s</text>`+"\n", x(values.most())+textGap, top+textBaseline, figure(values.median()))
	}
}

func barClass(s system) string {
	switch {
	case s.own():
		return "own"
	case s.synced:
		return "synced"
	}
	return "unsynced"
}
