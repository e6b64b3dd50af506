package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"raftmq/commands"
	"raftmq/internal/journal"
)

// ReadBody returns the bytes of an extent, checked. They must not be changed.
// Damaged ones are first repaired from a peer; if none has them, it fails.
func (n *Node) ReadBody(extent commands.Extent) ([]byte, error) {
	return n.readBody(journal.Extent(extent))
}

func (n *Node) readBody(e journal.Extent) ([]byte, error) {
	j := n.dir.journal()
	body, err := j.ReadExtent(e.Index, e.Offset, e.Length, e.Sum)
	if err == nil {
		return body, nil
	}
	damage, ok := damageIn(err)
	if !ok {
		return nil, fmt.Errorf("reading a message body from entry %d: %w", e.Index, err)
	}
	if e.Index > j.Base().Index && n.mendEntry(n.running, e.Index) == nil {
		if body, err := j.ReadExtent(e.Index, e.Offset, e.Length, e.Sum); err == nil {
			return body, nil
		}
	}
	// A peer may have the body although it has dropped, or damaged, the rest of the entry.
	n.mender.one.Lock()
	defer n.mender.one.Unlock()
	fetched, err := n.replaceBodies(n.running, []journal.Extent{e})
	if len(fetched) > 0 {
		return fetched[0].Data, nil
	}
	return nil, fmt.Errorf("%w, and %w", damage, err)
}

// mendKeptBodies repairs damaged bodies from before the base, of which a lost file
// leaves thousands, and returns what is left.
func (n *Node) mendKeptBodies(ctx context.Context, damaged []*journal.CorruptError) (left []error) {
	for len(damaged) > 0 && ctx.Err() == nil {
		var batch []journal.Extent
		for bytes := 0; len(batch) < min(len(damaged), bodiesPerRequest) && bytes < repairBytesPerRequest; {
			extent := damaged[len(batch)].Extent
			batch, bytes = append(batch, extent), bytes+int(extent.Length)
		}
		cause := n.mendBodies(ctx, batch)
		rest := n.dir.journal().StillDamaged(batch)
		for _, damage := range damaged[:len(batch)] {
			if len(rest) > 0 && rest[0] == damage.Extent {
				left, rest = append(left, fmt.Errorf("%w, and %w", damage, cmp.Or(cause, errPlaceLost))), rest[1:]
			}
		}
		damaged = damaged[len(batch):]
	}
	return left
}

var errPlaceLost = errors.New("its place is lost until the base is set again")

// mendBodies leaves alone what has been repaired or dropped since it was listed.
func (n *Node) mendBodies(ctx context.Context, extents []journal.Extent) error {
	n.mender.one.Lock()
	defer n.mender.one.Unlock()
	if extents = n.dir.journal().StillDamaged(extents); len(extents) == 0 {
		return nil
	}
	_, err := n.replaceBodies(ctx, extents)
	return err
}

// replaceBodies fetches bodies from as many peers as it takes, and writes back those
// that are kept on their own. It returns what it got, also with an error. The caller
// holds mender.one.
func (n *Node) replaceBodies(ctx context.Context, missing []journal.Extent) (fetched []journal.Body, err error) {
	fetchErr := n.fetch(ctx, func(s *storeConn) error {
		var lacked []journal.Extent
		var firstLack error
		err := s.bodies(missing, false, func(e journal.Extent, body []byte, lack error) error {
			if missing = missing[1:]; lack != nil {
				lacked, firstLack = append(lacked, e), cmp.Or(firstLack, lack)
			} else {
				fetched = append(fetched, journal.Body{Extent: e, Data: slices.Clone(body)})
			}
			return nil
		})
		missing = append(lacked, missing...)
		return cmp.Or(err, firstLack)
	})
	if len(fetched) == 0 {
		return nil, fetchErr
	}
	repaired, err := n.dir.journal().RepairBodies(fetched...)
	if repaired > 0 {
		n.mender.repairs.Add(int64(repaired))
		n.log.Warn("repaired a damaged body", "index", fetched[0].Index, "and_others", repaired-1)
	}
	return fetched, cmp.Or(err, fetchErr)
}
