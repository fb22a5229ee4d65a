package shuffle

import (
	"fmt"
	"math"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A region is all the memory of one Sorter or Stream. It lies outside the Go heap, where the collector would let
// garbage grow to match it. Sorting and merging use the same pages, and so does the next task, so a process holds one
// budget whatever it does, and pays for its page faults once.
type region struct {
	mapping []byte
	// writing is for the one blockWriter at work. sorting is the start of merging; they are used in turn.
	writing, sorting, merging []byte
	// overflow is a mapped file, for what split had no room for.
	overflow []byte
}

const (
	minSorting = 1 << 10
	minMerging = 8 * (headerSize + blockSize)
	cacheLine  = 64
)

var idle struct {
	sync.Mutex
	mapping []byte
}

func sortingSize(budget int64) int {
	budget = min(budget, math.MaxUint32) // offsets have 32 bits
	return int(max(budget-writerSpace, budget/2, minSorting))
}

// newRegion returns memory that may hold anything.
func newRegion(budget int64) (region, error) {
	sorting := sortingSize(budget)
	size := writerSpace + max(sorting, minMerging)
	mapping := swapIdle(nil)
	if len(mapping) != size {
		unmap(mapping)
		var err error
		if mapping, err = reserve(size); err != nil {
			return region{}, err
		}
	}
	rest := mapping[writerSpace:]
	return region{mapping: mapping, writing: mapping[:writerSpace:writerSpace], sorting: rest[:sorting:sorting], merging: rest}, nil
}

// reserve maps memory outside the Go heap. Only the pages that are touched count against the machine.
func reserve(size int) ([]byte, error) {
	mapping, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_NORESERVE)
	if err != nil {
		return nil, fmt.Errorf("cannot reserve %d bytes of memory: %w", size, err)
	}
	adviseHugePages(mapping)
	return mapping, nil
}

// split sets exactly size bytes aside, and returns what is left for sorting. If that would be too little, they are
// those of a file in scratch instead, which the kernel keeps in memory only as far as there is room.
func (r *region) split(size int, scratch string) (left, aside []byte, err error) {
	start := (len(r.sorting) - size) &^ (cacheLine - 1)
	if start >= len(r.sorting)/8 {
		return r.sorting[:start:start], r.sorting[start:][:size:size], nil
	}
	if r.overflow, err = mapScratchFile(scratch, size); err != nil {
		return nil, nil, &ScratchError{scratch, err}
	}
	return r.sorting, r.overflow, nil
}

func mapScratchFile(dir string, size int) ([]byte, error) {
	file, err := createNameless(dir)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if err := file.Truncate(int64(size)); err != nil {
		return nil, err
	}
	mapping, err := unix.Mmap(int(file.Fd()), 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, fmt.Errorf("cannot map a file of %d bytes: %w; raise `ulimit -v`, or lower --memory", size, err)
	}
	return mapping, nil
}

func (r *region) release() {
	if r.mapping != nil {
		unmap(swapIdle(r.mapping))
	}
	unmap(r.overflow)
	*r = region{}
}

func swapIdle(mapping []byte) []byte {
	idle.Lock()
	defer idle.Unlock()
	mapping, idle.mapping = idle.mapping, mapping
	return mapping
}

func unmap(mapping []byte) {
	if mapping != nil {
		_ = unix.Munmap(mapping) // fails only for what is not a mapping
	}
}

// half rounds down to whole cache lines.
func half(size int) int { return size / 2 &^ (cacheLine - 1) }

// view reads aligned memory as Ts, which must hold no pointers.
func view[T any](memory []byte) []T {
	var t T
	if len(memory) == 0 {
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(&memory[0])), len(memory)/int(unsafe.Sizeof(t)))
}
