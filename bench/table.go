package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	tableFile = "comparison.md"
	chartFile = "comparison.svg"
	absent    = "–"
)

// writeReport writes the table and the chart from the results file alone.
func writeReport(dir string, progress io.Writer) error {
	records, err := loadRecords(dir)
	if err != nil {
		return err
	}
	if len(records) == 0 {
		return fmt.Errorf("%s holds no measurement", filepath.Join(dir, resultsFile))
	}
	tablePath, chartPath := filepath.Join(dir, tableFile), filepath.Join(dir, chartFile)
	err = errors.Join(os.WriteFile(tablePath, []byte(table(records)), 0o644), os.WriteFile(chartPath, []byte(chart(records)), 0o644))
	if err == nil {
		_, err = fmt.Fprintf(progress, "Wrote %s and %s from %d measurements.\n", tablePath, chartPath, len(records))
	}
	return err
}

func table(records []record) string {
	var page strings.Builder
	page.WriteString("## Figures\n\nEach is a median, with its range.\n\n")
	writeTable(&page, figureRows(records))

	rows := [][]string{{"Measure", "Target", "raftmq", "Peer", "raftmq ÷ peer", "Met"}}
	for _, t := range targets {
		if row := t.row(records); row != nil {
			rows = append(rows, row)
		}
	}
	if len(rows) > 1 {
		page.WriteString("\n## Targets\n\nThe best peer is the better, in that measure, of synced NATS and RabbitMQ.\n\n")
		writeTable(&page, rows)
	}

	page.WriteString("\n## Setting\n\n")
	writeSetting(&page, records)
	return page.String()
}

// measured returns the systems that have a record, in their usual order.
func measured(records []record) []system {
	return slices.DeleteFunc(slices.Clone(systems), func(s system) bool {
		return !slices.ContainsFunc(records, func(r record) bool { return r.System == s.name })
	})
}

func figureRows(records []record) [][]string {
	columns := measured(records)
	heading := []string{"Measure"}
	for _, s := range columns {
		heading = append(heading, s.title)
	}
	rows := [][]string{heading}
	add := func(label string, m measure, text func(samples) string) {
		if !m.taken(records) {
			return
		}
		row := []string{label}
		for _, s := range columns {
			cell := absent
			if values := m.of(records, s.name); len(values) > 0 {
				cell = text(values)
			}
			row = append(row, cell)
		}
		rows = append(rows, row)
	}

	for _, m := range tableMeasures {
		if m.summed {
			add(m.label, m, func(values samples) string { return figure(values.total()) })
		} else {
			add(m.label, m, samples.withRange)
		}
	}
	howMany := func(values samples) string { return strconv.Itoa(len(values)) }
	add("Runs of W1", w1Rate, howMany)
	add("Runs of W2", w2Rate, howMany)
	add("Runs of W3", w3Rate, howMany)
	add("Trials of SIGKILL", killGap, howMany)
	add("Trials of SIGSTOP", stopGap, howMany)
	add("Runs of W5", fillRate, howMany)
	return rows
}

func writeTable(page io.Writer, rows [][]string) {
	for i, row := range rows {
		fmt.Fprintf(page, "| %s |\n", strings.Join(row, " | "))
		if i == 0 {
			fmt.Fprintf(page, "%s|\n", strings.Repeat("|---", len(row)))
		}
	}
}

// writeSetting lists every value that the records have, so that a mixture shows.
func writeSetting(page io.Writer, records []record) {
	list := func(label string, describe func(record) string) {
		var values []string
		for _, r := range records {
			if value := describe(r); value != "" && !slices.Contains(values, value) {
				values = append(values, value)
			}
		}
		if len(values) > 0 {
			fmt.Fprintf(page, "- %s: %s\n", label, strings.Join(values, "; "))
		}
	}
	list("Machine, which the three nodes and the clients share", func(r record) string { return r.Machine })
	list("Date", func(r record) string { return r.Time.Format(time.DateOnly) })
	for _, s := range systems {
		list(s.title, func(r record) string {
			if r.System != s.name {
				return ""
			}
			return r.Version
		})
	}
	list("W1 to W3", func(r record) string {
		if r.Steady == nil {
			return ""
		}
		return fmt.Sprintf("%s s with bodies of %s bytes", figure(r.Seconds), figure(float64(r.Steady.Size)))
	})
	list("W5", func(r record) string {
		if r.Fill == nil {
			return ""
		}
		return fmt.Sprintf("%s messages of %s bytes", figure(float64(r.Fill.Messages)), figure(float64(r.Fill.Size)))
	})
}
