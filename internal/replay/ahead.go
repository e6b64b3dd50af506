package replay

import (
	"fmt"
	"iter"
	"sync"

	"raftmq/commands"
	"raftmq/internal/journal"
)

// Entries are handed over in runs, so that the two goroutines seldom wake each other.
const (
	runBytes  = 256 << 10
	runsAhead = 2
)

// decoded is an entry of the journal, or the error that ends a scan.
type decoded struct {
	journal.Scanned
	entry *commands.Entry // if it holds commands
	err   error
}

// readAhead reads, checks and decodes entries beside the goroutine that applies
// them. The journal is no longer in use when the loop has ended.
func readAhead(j *journal.Journal, from, to uint64) iter.Seq[decoded] {
	return func(yield func(decoded) bool) {
		runs, stop := make(chan []decoded, runsAhead), make(chan struct{})
		var reader sync.WaitGroup
		defer reader.Wait()
		defer close(stop)
		reader.Go(func() {
			defer close(runs)
			for run := range decodeRuns(j, from, to) {
				select {
				case runs <- run:
				case <-stop:
					return
				}
			}
		})
		for run := range runs {
			for _, record := range run {
				if !yield(record) {
					return
				}
			}
		}
	}
}

func decodeRuns(j *journal.Journal, from, to uint64) iter.Seq[[]decoded] {
	return func(yield func([]decoded) bool) {
		var run []decoded
		var size int
		for record, err := range j.Scan(from, to) {
			next := decoded{Scanned: record, err: err}
			if err == nil && record.Type == journal.TypeCommand {
				if next.entry, err = commands.DecodeEntry(record.Index, record.Data); err != nil {
					next.err = unplayable(record, err)
				}
			}
			if run = append(run, next); next.err != nil {
				break
			}
			if size += len(record.Data); size >= runBytes {
				if !yield(run) {
					return
				}
				run, size = nil, 0
			}
		}
		yield(run)
	}
}

func unplayable(record journal.Scanned, cause error) error {
	return fmt.Errorf("cannot replay entry %d, in %s at offset %d: %w", record.Index, record.File, record.Offset, cause)
}
