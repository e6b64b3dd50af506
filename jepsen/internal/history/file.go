package history

import (
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
)

// Save writes the round as gzipped JSON lines: all but its ops, then each op.
func (r *Round) Save(path string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	zipped, _ := gzip.NewWriterLevel(file, gzip.BestSpeed) // the level is valid
	lines := json.NewEncoder(zipped)
	err = lines.Encode(r)
	for i := 0; i < len(r.Ops) && err == nil; i++ {
		err = lines.Encode(&r.Ops[i])
	}
	return errors.Join(err, zipped.Close(), file.Close())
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
	if err := lines.Decode(r); err != nil {
		return nil, err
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
