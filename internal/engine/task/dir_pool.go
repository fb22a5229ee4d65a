package task

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"sync"
)

// A DirPool gives out empty directories, and reuses those that come back empty. Making and removing one costs a tenth of
// what a short command does. The zero DirPool is ready, and safe for concurrent use.
type DirPool struct {
	mu     sync.Mutex
	spare  []string
	closed bool
}

// Get returns an empty directory. A new one is made as by os.MkdirTemp.
func (p *DirPool) Get(parent, pattern string) (string, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	last := len(p.spare) - 1
	if last < 0 {
		return os.MkdirTemp(parent, pattern)
	}
	dir := p.spare[last]
	p.spare = p.spare[:last]
	return dir, nil
}

// TakeBack reports whether a directory is as good as new, and has been taken. Any other is the caller's to remove.
func (p *DirPool) TakeBack(dir string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed || !isAsNew(dir) {
		return false
	}
	p.spare = append(p.spare, dir)
	return true
}

func isAsNew(path string) bool {
	info, err := os.Lstat(path)
	if err != nil || info.Mode()&^fs.ModeSetgid != fs.ModeDir|0o700 {
		return false
	}
	dir, err := os.Open(path)
	if err != nil {
		return false
	}
	defer dir.Close()
	_, err = dir.Readdirnames(1)
	return errors.Is(err, io.EOF)
}

// Close removes the spare directories.
func (p *DirPool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, dir := range p.spare {
		_ = os.RemoveAll(dir) // What stays goes with the scratch directory.
	}
	p.spare = nil
	p.closed = true
}
