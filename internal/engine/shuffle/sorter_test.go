package shuffle

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/zeebo/xxh3"
	"golang.org/x/sys/unix"
)

// numbered returns n records over the given number of keys.
func numbered(n, keys int) []pair {
	pairs := make([]pair, n)
	for i := range pairs {
		pairs[i] = pair{fmt.Sprint("key", i*7919%keys), strconv.Itoa(i)}
	}
	return pairs
}

func TestHashPartitionIsFrozen(t *testing.T) {
	var got []int
	for _, n := range []int{0, 1, 4, 9, 17, 129, 241, 2000} { // each of the hash's paths
		got = append(got, HashPartition([]byte(strings.Repeat("sheaf", 400)[:n]), 1000))
	}
	if want := "[175 838 300 617 298 472 33 958]"; fmt.Sprint(got) != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestFormatIsFrozen(t *testing.T) {
	file, summary := writeFile(t, Config{Partitions: 3, Memory: 4 << 20}, numbered(20_000, 100))
	if got, want := fmt.Sprintf("%x %x", xxh3.Hash(file), summary.Digest), "51e5232c74d330cf 316036285a1d215b"; got != want {
		t.Errorf("got %s, want %s: a new format needs a new formatVersion", got, want)
	}
	file, _ = writeFile(t, Config{Memory: 4 << 20}, slices.Repeat([]pair{{"key", "v"}}, 0x102))
	if got, want := string(file[headerSize:][:14]), "\x80\x00\x02\x01\x00\x00\x00\x00\x03\x01keyv"; got != want {
		t.Errorf("a repeated record is %q, want %q", got, want)
	}
}

func TestDigestCoversRecordsAndPartitionsOnly(t *testing.T) {
	digest := func(memory int64, partition int, pairs ...pair) uint64 {
		config := Config{Partitions: 2, Memory: memory, Scratch: t.TempDir(), Partition: func([]byte) int { return partition }}
		_, summary := writeFile(t, config, pairs)
		return summary.Digest
	}
	if many := numbered(9000, 50); digest(4<<20, 0, many...) != digest(9000, 0, many...) {
		t.Error("spilling changed the digest")
	}
	seen := map[uint64]bool{}
	for i, d := range []uint64{
		digest(0, 0), digest(0, 0, pair{}), digest(0, 0, pair{"a", "b"}), digest(0, 1, pair{"a", "b"}), digest(0, 0, pair{"ab", ""}),
		digest(0, 0, pair{"a", "1"}, pair{"a", "2"}), digest(0, 0, pair{"a", "2"}, pair{"a", "1"}),
	} {
		if seen[d] {
			t.Errorf("case %d has the digest of an earlier one", i)
		}
		seen[d] = true
	}
}

func TestFoldingStopsUnlessItShrinksTheInput(t *testing.T) {
	for name, config := range map[string]Config{
		"ints": {Fold: Fold{Int: IntSum}}, "bytes": {Fold: Fold{Bytes: concatenate}}, "combiner": {Combine: concatenateBackwards},
	} {
		t.Run(name, func(t *testing.T) {
			config.Memory, config.Scratch = 64<<10, t.TempDir()
			const n = 5000
			// Each key comes some times in a row, and then one key comes n times.
			records := func(repeats int) int64 {
				s := NewSorter(config)
				for i := range 2 * n {
					s.AddInt(fmt.Append(nil, min(i, n)/repeats), 1)
				}
				_, summary := finish(t, s)
				return summary.Records
			}
			if got := records(1); got != 2*n {
				t.Errorf("after distinct keys, %d records are left of %d: folding went on", got, 2*n)
			}
			if got := records(2); got > n/2+50 {
				t.Errorf("after repeated keys, %d records are left, want about %d", got, n/2)
			}
		})
	}
}

func TestADisabledFoldGivesBackItsMemory(t *testing.T) {
	config := Config{Memory: 4 << 20, Scratch: t.TempDir(), Fold: Fold{Bytes: concatenate}}
	pairs := numbered(70_000, 70_000)
	file, summary := writeFile(t, config, pairs)
	if summary.Spills != 0 {
		t.Errorf("%d spills of records that fit in memory", summary.Spills)
	}
	wantPairs(t, mustRead(t, config, segmentOf(t, file, 0)), sortPairs(pairs))
}

type failingWriter struct{ err error }

func (w failingWriter) Write([]byte) (int, error) { return 0, w.err }

func TestSorterReportsErrors(t *testing.T) {
	broken, missing := errors.New("broken"), filepath.Join(t.TempDir(), "missing")
	for name, c := range map[string]struct {
		config Config
		to     io.Writer
		is     error
		says   string
	}{
		"fold":      {Config{Fold: Fold{Bytes: func(_, _, _ []byte) ([]byte, error) { return nil, broken }}}, io.Discard, broken, ""},
		"combiner":  {Config{Combine: func(*Stream, func(k, v []byte)) error { return broken }}, io.Discard, broken, ""},
		"writer":    {Config{}, failingWriter{broken}, broken, ""},
		"scratch":   {Config{Scratch: missing}, io.Discard, fs.ErrNotExist, "scratch directory " + missing},
		"partition": {Config{Partition: func([]byte) int { return 1 }}, io.Discard, nil, "partition 1"},
	} {
		t.Run(name, func(t *testing.T) {
			if c.config.Scratch == "" {
				c.config.Scratch = t.TempDir()
			}
			s := NewSorter(c.config)
			for _, p := range numbered(500, 2) {
				s.Add([]byte(p.key), []byte(p.value))
			}
			_, err := s.Finish(c.to)
			if err == nil || c.is != nil && !errors.Is(err, c.is) || !strings.Contains(err.Error(), c.says) {
				t.Errorf("got %v, want %v %s", err, c.is, c.says)
			}
		})
	}
}

func TestFullScratchNamesItsDirectory(t *testing.T) {
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	if err != nil {
		t.Skip(err)
	}
	defer full.Close()
	dir := t.TempDir()
	s := NewSorter(Config{Scratch: dir})
	defer s.Close()
	s.merger.scratch.current = &scratchFile{File: full}
	s.Add(nil, make([]byte, 5000))
	if err := s.Err(); !errors.Is(err, syscall.ENOSPC) || !strings.Contains(err.Error(), dir) {
		t.Errorf("got %v", err)
	}
}

func TestSpillsLeaveNothingBehind(t *testing.T) {
	descriptors := func() int {
		dir, err := os.Open("/dev/fd")
		if err != nil {
			t.Fatal(err)
		}
		defer dir.Close()
		names, _ := dir.Readdirnames(0)
		return len(names)
	}
	dir, before := t.TempDir(), descriptors()
	s := NewSorter(Config{Scratch: dir})
	for range 1000 {
		s.Add(nil, make([]byte, 2000))
	}
	if names, _ := os.ReadDir(dir); len(names) > 0 || descriptors() != before+1 {
		t.Errorf("a thousand runs have %d names and %d descriptors, want 0 and 1", len(names), descriptors()-before)
	}
	s.Close()
	s.Add([]byte("late"), nil)
	if _, err := s.Finish(io.Discard); err == nil || descriptors() != before {
		t.Errorf("after Close, Finish gives %v and %d descriptors are open", err, descriptors()-before)
	}
}

func TestShortKeysAreNotReadPastTheirPage(t *testing.T) {
	page := os.Getpagesize()
	memory, err := unix.Mmap(-1, 0, 2*page, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		t.Fatal(err)
	}
	defer unmap(memory)
	if err := unix.Mprotect(memory[page:], unix.PROT_NONE); err != nil {
		t.Fatal(err)
	}
	copy(memory[page-26:], "abcdefghijklmnopqrstuvwxyz")
	for start := page - 26; start <= page; start++ {
		for n := range min(shortKey, page-start) + 1 {
			var want [shortKey]byte
			copy(want[:], memory[start:start+n])
			if first, second := shortWords(memory[start : start+n]); first != le.Uint64(want[:]) || second != le.Uint64(want[8:]) {
				t.Fatalf("%q gives %x %x", want[:n], first, second)
			}
		}
	}
}
