package shuffle

import (
	"bytes"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// mixedText is n letters that shrink well, or else bytes that do not shrink at all. It has no newline.
func mixedText(random *rand.Rand, n int, shrinks bool) string {
	text := make([]byte, n)
	for i := range text {
		if shrinks {
			text[i] = 'a' + byte(i%7*i%3) + byte(random.IntN(40)/39)
		} else {
			text[i] = byte(11 + random.IntN(245))
		}
	}
	return string(text)
}

func mixedPairs(random *rand.Rand) (pairs []pair) {
	sizes := []int{0, blockSize - 5, blockSize, frameSize - 5, frameSize - 4, frameSize, 2*frameSize + 7}
	for range random.IntN(6) {
		shrinks := random.IntN(3) > 0
		for range random.IntN(1500) {
			pairs = append(pairs, pair{mixedText(random, random.IntN(4), false), mixedText(random, random.IntN(100), shrinks)})
		}
		pairs = append(pairs, pair{"", mixedText(random, sizes[random.IntN(len(sizes))], shrinks)})
	}
	return pairs
}

func wantVerified(t *testing.T, file []byte, summary Summary) {
	t.Helper()
	if err := Verify(bytes.NewReader(file), summary.Size, summary.Digest); err != nil {
		t.Fatal(err)
	}
}

func TestCompressionChangesOnlyTheSize(t *testing.T) {
	var plainSize, packedSize int
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 0))
		pairs := mixedPairs(random)
		config := Config{Partitions: 1 + random.IntN(4), Memory: 100 << 10 << random.IntN(6), Scratch: t.TempDir()}
		plain, want := writeFile(t, config, pairs)
		config.Compress = true
		packed, got := writeFile(t, config, pairs)
		wantVerified(t, packed, got)
		got.Size = want.Size
		if got != want {
			t.Fatalf("seed %d: %+v, want %+v", seed, got, want)
		}
		for i := range config.Partitions {
			// So many, of both kinds, that a small budget takes several passes.
			a, b := segmentOf(t, plain, i), segmentOf(t, packed, i)
			wantPairs(t, mustRead(t, config, b, b, a, b, b, b), mustRead(t, config, a, a, a, a, a, a))
		}
		plainSize, packedSize = plainSize+len(plain), packedSize+len(packed)
	}
	if packedSize > plainSize*2/3 {
		t.Errorf("%d bytes shrank only to %d", plainSize, packedSize)
	}
}

func TestCompressionDoesNotMoveTheCutsInLines(t *testing.T) {
	var plainSize, packedSize int
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 1))
		var text []byte
		for _, p := range mixedPairs(random) {
			text = append(text, p.value+"\n"...)
		}
		pieces, pieceSize := 1+random.IntN(6), int64(10)<<random.IntN(15)
		plain, want := fileOfLines(t, text, 5000, pieces, pieceSize, false)
		packed, got := fileOfLines(t, text, 5000, pieces, pieceSize, true)
		wantVerified(t, packed, got)
		if got.Digest != want.Digest {
			t.Fatalf("seed %d: the digests differ", seed)
		}
		for piece := range pieces + 1 {
			halvings := piece / pieces * 9
			want, _ := linesIn(plain, piece, halvings)
			if got, err := linesIn(packed, piece, halvings); err != nil || !bytes.Equal(got, want) {
				t.Fatalf("seed %d: piece %d has %d bytes, want %d: %v", seed, piece, len(got), len(want), err)
			}
		}
		plainSize, packedSize = plainSize+len(plain), packedSize+len(packed)
	}
	if packedSize > plainSize*3/4 {
		t.Errorf("%d bytes shrank only to %d", plainSize, packedSize)
	}
}

func TestACompressorSeldomTriesWhatDoesNotShrink(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	noise, text := []byte(mixedText(random, 4000, false)), []byte(mixedText(random, 4000, true))
	c := new(compressor)
	for range patience {
		if !bytes.Equal(c.shrink(noise), noise) {
			t.Fatal("noise is not stored as it is")
		}
	}
	for i := patience; i < 2*retryEvery; i++ {
		if shrank := len(c.shrink(text)) < len(text); shrank != (i >= retryEvery) {
			t.Fatalf("frame %d shrank: %t", i, shrank)
		}
	}
}

func TestDamageToACompressedBlockIsASegmentError(t *testing.T) {
	want := append(sortPairs(numbered(20, 50)), pair{"~", strings.Repeat("v", 2*frameSize)})
	file, _ := writeFile(t, Config{Memory: 4 << 20, Compress: true}, want)
	segment := segmentOf(t, file, 0)
	text := numberedLines(100)
	lines, _ := fileOfLines(t, text, 100, 1, 400, true)
	lines = segmentOf(t, lines, 0)
	check := func(at int, err error) {
		t.Helper()
		if _, ok := errors.AsType[*SegmentError](err); !ok || errors.Is(err, io.EOF) {
			t.Fatalf("damage at %d gives %v", at, err)
		}
	}
	damage := func(data []byte, at int) [][]byte {
		return [][]byte{data[:at], slices.Concat(data[:at], []byte{data[at] ^ 1<<(at%8)}, data[at+1:])}
	}
	for at := range segment {
		for _, damaged := range damage(segment, at) {
			got, err := readOne(damaged, len(segment))
			check(at, err)
			wantPairs(t, got, want[:len(got)])
		}
	}
	for at := range lines {
		for _, damaged := range damage(lines, at) {
			got, err := io.ReadAll(NewStepOutputReader(bytes.NewReader(damaged), int64(len(lines)), 0))
			check(at, err)
			if !bytes.HasPrefix(text, got) {
				t.Fatalf("damage at %d gives wrong lines", at)
			}
		}
	}
}

// FuzzFrame forges a frame whose checksum holds, in a block that claims any size. The records' own checksum does not.
func FuzzFrame(f *testing.F) {
	f.Add([]byte("\x1fa\x01\x00\x10\x00"), uint32(36))
	f.Add([]byte("\x1fa\xff\xff\x10"), uint32(maxRecord))
	f.Add([]byte("\x00\x00"), uint32(2))
	f.Add([]byte{}, uint32(1<<30))
	f.Fuzz(func(t *testing.T, stored []byte, size uint32) {
		size = max(size&maxRecord, 1)
		block := make([]byte, headerSize)
		header{size: size, largestRecord: size, framed: true}.put(block, 0)
		block = le.AppendUint64(le.AppendUint32(block, uint32(len(stored))), frameCheck(stored, 0, 0))
		block = append(block, stored...)
		var errs [2]error
		allocated := heapGrowth(func() {
			_, errs[0] = readOne(block, math.MaxInt)
			_, errs[1] = io.ReadAll(NewStepOutputReader(bytes.NewReader(block), math.MaxInt, 0))
		})
		for _, err := range errs {
			if _, ok := errors.AsType[*SegmentError](err); !ok || allocated > 2<<20 {
				t.Fatalf("got %v, after allocating %d bytes", err, allocated)
			}
		}
	})
}
