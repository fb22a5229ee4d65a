package shuffle

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func TestMultimapFindsEachKeysValuesInOrderWithAnyMemory(t *testing.T) {
	for _, entries := range []int{0, 1, 50, 5000} {
		sizes := map[int64]bool{}
		for _, memory := range []int64{1 << 10, 40 << 10, 8 << 20} {
			random := rand.New(rand.NewPCG(1, 2))
			m, want := testkit.Must(NewMultimap(memory, t.TempDir())), map[string][]string{}
			keys := [][]byte{[]byte("absent"), nil}
			for i := range entries {
				key := fmt.Sprint(random.IntN(1 + i))
				value := fmt.Sprint(i)[:random.IntN(2)]
				if i%97 == 3 {
					key, value = strings.Repeat(key, 200), strings.Repeat("v", random.IntN(3000))
				}
				testkit.Equal(t, m.Add([]byte(key), []byte(value)), nil)
				want[key] = append(want[key], value)
				keys = append(keys, []byte(key), []byte(key+"?"))
			}
			testkit.Equal(t, m.Finish(), nil)
			testkit.Equal(t, m.file != nil, m.Size() > memory)
			found := make([]Entry, len(keys))
			m.Find(keys, found)
			for i, entry := range found {
				var got []string
				for entry != 0 {
					var value []byte
					value, entry = m.Value(entry)
					got = append(got, string(value))
				}
				testkit.Equal(t, got, want[string(keys[i])])
			}
			sizes[m.Size()] = true
			m.Close()
		}
		testkit.Equal(t, len(sizes), 1)
	}
}
