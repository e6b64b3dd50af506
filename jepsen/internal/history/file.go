package history

import (
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
)

// head is a file's first line.
type head struct {
	*Round
	TrailLengths []int `json:"trail_lengths"` // one for each cluster
}

// Save writes the round as gzipped JSON lines: a head, then each record of each
// cluster's audit trail, then each op.
func (r *Round) Save(path string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	zipped, _ := gzip.NewWriterLevel(file, gzip.BestSpeed) // the level is valid
	return errors.Join(r.write(json.NewEncoder(zipped)), zipped.Close(), file.Close())
}

func (r *Round) write(lines *json.Encoder) error {
	first := head{Round: r}
	for _, cluster := range r.Clusters {
		first.TrailLengths = append(first.TrailLengths, len(cluster.Trail.Records))
	}
	if err := lines.Encode(first); err != nil {
		return err
	}
	for _, cluster := range r.Clusters {
		if err := writeEach(lines, cluster.Trail.Records); err != nil {
			return err
		}
	}
	return writeEach(lines, r.Ops)
}

func writeEach[T any](lines *json.Encoder, items []T) (err error) {
	for i := 0; i < len(items) && err == nil; i++ {
		err = lines.Encode(&items[i])
	}
	return err
}

// Load reads what Save wrote.
func Load(path string) (*Round, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	r, err := read(file)
	if err != nil {
		return nil, fmt.Errorf("%s is not a whole history: %w", path, err)
	}
	return r, nil
}

func read(file io.Reader) (*Round, error) {
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		return nil, err
	}
	lines, r := json.NewDecoder(unzipped), new(Round)
	first := head{Round: r}
	if err := lines.Decode(&first); err != nil {
		return nil, err
	}
	if len(first.TrailLengths) != len(r.Clusters) {
		return nil, fmt.Errorf("it has %d clusters, but %d audit trails", len(r.Clusters), len(first.TrailLengths))
	}
	for i, length := range first.TrailLengths {
		trail := &r.Clusters[i].Trail
		for range length {
			var record Record
			if err := lines.Decode(&record); err != nil {
				return nil, fmt.Errorf("audit record %d: %w", len(trail.Records)+1, err)
			}
			trail.Records = append(trail.Records, record)
		}
	}
	for {
		var op Op
		if err := lines.Decode(&op); errors.Is(err, io.EOF) {
			return r, nil
		} else if err != nil {
			return nil, fmt.Errorf("op %d: %w", len(r.Ops)+1, err)
		}
		r.Ops = append(r.Ops, op)
	}
}
