package bench

import (
	"errors"
	"io/fs"
	"path/filepath"
)

// fileList is the files under a folder, by path.
type fileList map[string]fileState

type fileState struct{ bytes, modified int64 }

// listFiles passes over a file that a running node removes meanwhile.
func listFiles(dir string) (fileList, error) {
	files := fileList{}
	return files, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if path != dir && errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err == nil && !info.IsDir() {
			files[path] = fileState{info.Size(), info.ModTime().UnixNano()}
		}
		return err
	})
}

func (l fileList) bytes() (total int64) {
	for _, file := range l {
		total += file.bytes
	}
	return total
}

// changedSince counts the files that were made, changed or removed.
func (l fileList) changedSince(before fileList) (changed int) {
	for path, file := range l {
		if before[path] != file {
			changed++
		}
	}
	for path := range before {
		if _, kept := l[path]; !kept {
			changed++
		}
	}
	return changed
}
