package journal

import (
	"os"
	"slices"
	"sync"
)

// maxIdleFiles bounds the segments kept open between reads, well under the
// smallest usual limit of 256 files a process.
const maxIdleFiles = 32

// filePool lends out read-only segment files, each to one reader at a time.
type filePool struct {
	disk disk

	mu   sync.Mutex
	idle []pooledFile // the least recently used first
}

type pooledFile struct {
	file
	path string
}

func (p *filePool) take(path string) (pooledFile, error) {
	p.mu.Lock()
	for i, f := range slices.Backward(p.idle) {
		if f.path == path {
			p.idle = slices.Delete(p.idle, i, i+1)
			p.mu.Unlock()
			return f, nil
		}
	}
	p.mu.Unlock()
	f, err := p.disk.Open(path, os.O_RDONLY)
	return pooledFile{f, path}, err
}

func (p *filePool) giveBack(f pooledFile) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == maxIdleFiles {
		p.idle[0].Close()
		p.idle = slices.Delete(p.idle, 0, 1)
	}
	p.idle = append(p.idle, f)
}

// closeAll is called when no file is lent out.
func (p *filePool) closeAll() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, f := range p.idle {
		f.Close()
	}
	p.idle = nil
}
