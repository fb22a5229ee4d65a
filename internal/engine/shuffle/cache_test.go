package shuffle

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// cached does what the callers of a Cache do. It reports whether it had to open the file.
func cached(t *testing.T, c *Cache, id FileID, file []byte, partition, files int) (segment []byte, opened bool) {
	t.Helper()
	s, found := c.Find(id, partition)
	if opened = !found || s.Data == nil; opened {
		var err error
		if s, err = c.Load(id, partition, bytes.NewReader(file), int64(len(file)), files); err != nil {
			t.Fatal(err)
		}
	}
	segment = file[s.Offset:][:s.Length]
	if s.Data != nil && !bytes.Equal(s.Data, segment) {
		t.Fatalf("partition %d has other bytes in the cache", partition)
	}
	return segment, opened
}

func TestACacheAgreesWithTheFile(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 30 {
		partitions, files := 1+random.IntN(700), 1<<random.IntN(22)
		file, _ := writeFile(t, Config{Memory: 16 << 20, Partitions: partitions}, numbered(random.IntN(1000), 1<<random.IntN(12)))
		var c Cache
		for _, partition := range append(random.Perm(partitions), model.AllPieces) {
			got, _ := cached(t, &c, FileID{}, file, partition, files)
			if !bytes.Equal(got, segmentOf(t, file, partition)) {
				t.Fatalf("partition %d of %d is wrong among %d files", partition, partitions, files)
			}
		}
	}
}

func TestACacheOpensFewFilesInBoundedMemory(t *testing.T) {
	const maps, reducers = 2000, 400
	file, _ := writeFile(t, Config{Memory: 4 << 20, Partitions: reducers}, numbered(reducers, 10))
	var ids []FileID
	for i := range maps {
		ids = append(ids, FileID{"job", fmt.Sprint(i)})
	}
	var c Cache
	opens := 0
	for partition := range reducers {
		for _, id := range ids {
			if _, opened := cached(t, &c, id, file, partition, maps); opened {
				opens++
			}
		}
	}
	if opens > maps*reducers/100 {
		t.Errorf("%d opens for %d segments", opens, maps*reducers)
	}
	// These claim to be alone, and so begin with too large a share.
	c.Forget("job")
	for i := range 3 * maps {
		cached(t, &c, FileID{"job", fmt.Sprint(i)}, file, 0, 1)
	}
	if c.size > cacheSize || len(c.files) == 3*maps {
		t.Errorf("it holds %d bytes of %d files", c.size, len(c.files))
	}
	c.Forget("job")
	if c.size != 0 || len(c.files) != 0 {
		t.Errorf("it still holds %d bytes of %d files", c.size, len(c.files))
	}
}

func TestACacheKeepsNoDamagedIndex(t *testing.T) {
	const partitions = 5
	file, _ := writeFile(t, Config{Memory: 4 << 20, Partitions: partitions}, numbered(20, 10))
	for at := len(file) - (partitions+1)*pairSize; at < len(file); at++ {
		var c Cache
		file[at] ^= 1
		_, err := c.Load(FileID{}, 2, bytes.NewReader(file), int64(len(file)), 1)
		file[at] ^= 1
		if _, kept := c.Find(FileID{}, 2); err == nil || kept {
			t.Fatalf("damage to byte %d gives %v", at, err)
		}
	}
}
