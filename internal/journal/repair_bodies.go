package journal

import (
	"errors"
	"fmt"
	"os"
	"slices"
)

// Body is the bytes of an extent.
type Body struct {
	Extent
	Data []byte
}

// StillDamaged returns those of the kept bodies that Damage has.
func (j *Journal) StillDamaged(extents []Extent) []Extent {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(extents), func(e Extent) bool { return j.damage[damageKey{e.Index, e}] == nil })
}

// RepairBodies writes a peer's copies of kept bodies over this journal's, with one
// sync for each file, and returns how many. It passes over those that have no place
// here: retention has dropped them, their place is lost until the base is set again,
// or they are after the base, where entries are repaired whole. If a copy lacks its
// extent's checksum, it fails with ErrMismatch.
func (j *Journal) RepairBodies(bodies ...Body) (repaired int, err error) {
	extents, data := make([]Extent, len(bodies)), make(map[Extent][]byte, len(bodies))
	for i, body := range bodies {
		if !body.matches(body.Data) {
			return 0, fmt.Errorf("%w: a body of entry %d does not match its checksum", ErrMismatch, body.Index)
		}
		extents[i], data[body.Extent] = body.Extent, body.Data
	}
	extents = SortExtents(extents)
	j.keeping.Lock()
	defer j.keeping.Unlock()
	if err := j.changeable(); err != nil {
		return 0, err
	}
	for _, p := range j.currentBase().parts {
		rows, err := j.placesIn(&p, within(extents, p.First, p.Last))
		if err == nil && len(rows) > 0 {
			err = j.overwriteBodies(&p, rows, data)
		}
		if err != nil {
			return repaired, err
		}
		repaired += len(rows)
	}
	return repaired, nil
}

// placesIn leaves out the extents whose place is not known.
func (j *Journal) placesIn(p *part, extents []Extent) ([]row, error) {
	if len(extents) == 0 {
		return nil, nil
	}
	rows, err := j.locateExtents(p, extents)
	return slices.DeleteFunc(rows, func(r row) bool { return r.position == unknownPosition }), err
}

func (j *Journal) overwriteBodies(p *part, rows []row, data map[Extent][]byte) error {
	f, err := j.options.disk.Open(p.bodiesPath(j.dir), os.O_WRONLY|os.O_CREATE)
	if err != nil {
		return noSpace(err)
	}
	defer f.Close()
	last := rows[len(rows)-1]
	for _, r := range rows[:len(rows)-1] {
		if err := j.withReserve(func() error { return write(f, data[r.Extent], r.position) }); err != nil {
			return err
		}
	}
	if err := errors.Join(j.overwrite(f, data[last.Extent], last.position), j.options.disk.SyncDir(j.dir)); err != nil {
		return err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, r := range rows {
		delete(j.damage, damageKey{r.Index, r.Extent})
	}
	return nil
}
