package audit

import (
	"context"
	"fmt"

	"raftmq/fsm"
	"raftmq/internal/dump"
)

// DumpRequest is a dump for a WHEN.
type DumpRequest struct {
	When string
	dump.Options
}

// Dump writes the configuration as it was.
func (s Source) Dump(ctx context.Context, request DumpRequest, emit func(dump.Part) error) error {
	return s.visit(ctx, request.When, func(_ *history, machine fsm.Machine, moment Moment) error {
		configuration, refusal := request.Take(machine, nil)
		if refusal != nil {
			return fmt.Errorf("as of entry %d: %w", moment.Index, refusal.Err())
		}
		return dump.Write(configuration, request.Options, emit)
	})
}
