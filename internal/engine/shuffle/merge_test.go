package shuffle

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

// A census counts the segments that are open.
type census struct {
	segments         [][]byte
	next, open, most int
}

type counted struct {
	io.Reader
	c *census
}

func (r counted) Close() error {
	r.c.open--
	return nil
}

func (c *census) opener(i int) (io.ReadCloser, int64, error) {
	if i != c.next {
		return nil, 0, fmt.Errorf("segment %d was opened in place of %d", i, c.next)
	}
	c.next++
	c.open++
	c.most = max(c.most, c.open)
	return counted{iotest.HalfReader(bytes.NewReader(c.segments[i])), c}, int64(len(c.segments[i])), nil
}

// manySegments gives records to every nth segment.
func manySegments(t *testing.T, count, nth, valueSize int) (segments [][]byte, want []pair) {
	for i := range count {
		var pairs []pair
		if i%nth == 0 {
			pairs = []pair{{"all", fmt.Sprint(i)}, {fmt.Sprint("a long key ", i%17), fmt.Sprint(i, strings.Repeat(".", valueSize))}}
		}
		file, _ := writeFile(t, Config{Memory: 4 << 20}, pairs)
		segments, want = append(segments, segmentOf(t, file, 0)), append(want, pairs...)
	}
	return segments, sortPairs(want)
}

func TestMergeBoundsItsFanIn(t *testing.T) {
	for name, c := range map[string]struct {
		count, nth, valueSize int
		memory                int64
		minSpills, maxSpills  int64
	}{
		"none":             {0, 1, 0, 1 << 20, 0, 0},
		"as many as fit":   {maxFanIn, 1, 0, 1 << 20, 0, 0},
		"one too many":     {maxFanIn + 1, 1, 0, 1 << 20, 1, 1},
		"thousands":        {5000, 1, 0, 64 << 20, 4, 4},
		"mostly empty":     {5000, 50, 0, 1 << 20, 0, 0},
		"several passes":   {200, 1, 40_000, 0, 200/6 + 2, 200},
		"wide records":     {12, 1, 1 << 20, 4 << 20, 3, 12},
		"wider than limit": {5, 1, 1 << 20, 0, 3, 3},
	} {
		t.Run(name, func(t *testing.T) {
			segments, want := manySegments(t, c.count, c.nth, c.valueSize)
			census := &census{segments: segments}
			got, spills, err := readAll(Config{Memory: c.memory, Scratch: t.TempDir()}, c.count, census.opener)
			if err != nil {
				t.Fatal(err)
			}
			wantPairs(t, got, want)
			if spills < c.minSpills || spills > c.maxSpills {
				t.Errorf("%d spills, want %d to %d", spills, c.minSpills, c.maxSpills)
			}
			if census.most > maxFanIn+1 || census.open != 0 {
				t.Errorf("%d segments were open at once, and %d still are", census.most, census.open)
			}
		})
	}
}

func TestAFailedMergeClosesEverySegment(t *testing.T) {
	segments, _ := manySegments(t, maxFanIn+100, 1, 0)
	config, refused := Config{Scratch: t.TempDir()}, errors.New("refused")
	for _, bad := range []int{0, 100, maxFanIn, maxFanIn + 50, maxFanIn + 99} {
		c := &census{segments: segments}
		_, _, err := readAll(config, len(segments), func(i int) (io.ReadCloser, int64, error) {
			if i == bad {
				return nil, 0, refused
			}
			return c.opener(i)
		})
		if !errors.Is(err, refused) || err.Error() != refused.Error() || c.open != 0 {
			t.Errorf("refusing segment %d gives %v, and leaves %d open", bad, err, c.open)
		}

		c = &census{segments: segments}
		segments[bad][headerSize] ^= 1
		_, _, err = readAll(config, len(segments), c.opener)
		segments[bad][headerSize] ^= 1
		if e, ok := errors.AsType[*SegmentError](err); !ok || e.Index != bad || c.open != 0 {
			t.Errorf("damaging segment %d gives %v, and leaves %d open", bad, err, c.open)
		}
	}
}

func TestMergeReadsNothingPastASegment(t *testing.T) {
	file, _ := writeFile(t, Config{Memory: 4 << 20}, numbered(10_000, 10))
	length, from := int64(len(segmentOf(t, file, 0))), bytes.NewReader(file)
	_, _, err := readAll(Config{Memory: 4 << 20}, 1, func(int) (io.ReadCloser, int64, error) { return io.NopCloser(from), length, nil })
	if read := from.Size() - int64(from.Len()); err != nil || read != length {
		t.Errorf("read %d bytes of %d: %v", read, length, err)
	}
}
