package shuffle

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"testing"
)

type pair struct{ key, value string }

func sortPairs(pairs []pair) []pair {
	slices.SortStableFunc(pairs, func(a, b pair) int { return strings.Compare(a.key, b.key) })
	return pairs
}

func finish(t testing.TB, s *Sorter) ([]byte, Summary) {
	t.Helper()
	var file bytes.Buffer
	summary, err := s.Finish(&file)
	if err != nil {
		t.Fatal(err)
	}
	if summary.Size != int64(file.Len()) {
		t.Fatalf("the summary says %d bytes, and %d were written", summary.Size, file.Len())
	}
	return file.Bytes(), summary
}

func writeFile(t testing.TB, config Config, pairs []pair) ([]byte, Summary) {
	t.Helper()
	s := NewSorter(config)
	for _, p := range pairs {
		s.Add([]byte(p.key), []byte(p.value))
	}
	return finish(t, s)
}

func segmentOf(t testing.TB, file []byte, partition int) []byte {
	t.Helper()
	offset, length, err := Locate(bytes.NewReader(file), int64(len(file)), partition)
	if err != nil {
		t.Fatal(err)
	}
	return file[offset:][:length]
}

func opener(segments ...[]byte) func(int) (io.ReadCloser, int64, error) {
	return func(i int) (io.ReadCloser, int64, error) {
		return io.NopCloser(bytes.NewReader(segments[i])), int64(len(segments[i])), nil
	}
}

// readAll returns what was read before any error, too.
func readAll(config Config, segments int, open func(int) (io.ReadCloser, int64, error)) (pairs []pair, spills int64, err error) {
	s, err := Merge(config, segments, open)
	if err != nil {
		return nil, 0, err
	}
	defer s.Close()
	for s.Next() {
		pairs = append(pairs, pair{string(s.Key()), string(s.Value())})
	}
	return pairs, s.Spills(), s.Err()
}

func mustRead(t testing.TB, config Config, segments ...[]byte) []pair {
	t.Helper()
	pairs, _, err := readAll(config, len(segments), opener(segments...))
	if err != nil {
		t.Fatal(err)
	}
	return pairs
}

func wantPairs(t testing.TB, got, want []pair) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Fatalf("record %d is %.80q, want %.80q", i, got[i], want[i])
		}
	}
	if len(got) != len(want) {
		t.Fatalf("got %d records, want %d", len(got), len(want))
	}
}

// concatenate is a fold that shows any change in the order of values.
func concatenate(_, acc, value []byte) ([]byte, error) { return append(acc, value...), nil }

// concatenateBackwards is the same as a combiner, and emits its keys in descending order.
func concatenateBackwards(sorted *Stream, emit func(k, v []byte)) error {
	var pairs []pair
	for sorted.Next() {
		pairs = append(pairs, pair{string(sorted.Key()), string(sorted.Value())})
	}
	for _, p := range slices.Backward(concatenated(pairs)) {
		emit([]byte(p.key), []byte(p.value))
	}
	return nil
}

func concatenated(sorted []pair) (joined []pair) {
	for len(sorted) > 0 {
		var value strings.Builder
		key := sorted[0].key
		for ; len(sorted) > 0 && sorted[0].key == key; sorted = sorted[1:] {
			value.WriteString(sorted[0].value)
		}
		joined = append(joined, pair{key, value.String()})
	}
	return joined
}
