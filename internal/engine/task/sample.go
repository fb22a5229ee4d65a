package task

import (
	"bytes"
	"math/rand/v2"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/engine/progress"
	"github.com/sheaf-mr/sheaf/internal/engine/shuffle"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// sample maps the task's pieces and writes the bounds that divide the keys it saw into even parts.
func (a *Attempt) sample() (*model.Result, error) {
	partitions := int(a.Step().Reducers)
	keys := newReservoir(partitions, a.task.Spec.Memory)
	layout := a.layout()
	byFirstWord := a.Step().PartitionsByFirstWord()
	err := a.mapPieces(a.packInto(layout, a.mayReadHeader(), func(k, _ []byte) error {
		group := layout.group(k)
		if byFirstWord {
			// A bound that ends with a first word cannot fall among the keys that start with that word.
			_, end := firstWord(group)
			group = group[:end]
		}
		keys.offer(group)
		return nil
	}))
	if err != nil {
		return nil, err
	}
	if byFirstWord && indentsDiffer(keys.kept) {
		// Other words may sort between the lines of such a word, so only a single part keeps them together and in order.
		keys.kept = nil
	}
	sorter := shuffle.NewSorter(a.shuffleConfig(1))
	defer sorter.Close()
	for _, bound := range chooseBounds(keys.kept, partitions) {
		sorter.Add(bound, nil)
	}
	return a.writeShuffle(sorter, nil)
}

// A reservoir keeps an even sample of the keys offered, the same on every run.
type reservoir struct {
	kept   [][]byte
	size   int
	seen   uint64
	random *rand.PCG
	// longest cuts keys short. That can make parts uneven, but never puts them out of order.
	longest int
}

func newReservoir(partitions int, memory int64) *reservoir {
	size := min(max(100*partitions, 1<<14), 1<<19)
	longest := min(max(memory/2/int64(size), 64), 4<<10)
	return &reservoir{size: size, longest: int(longest), random: rand.NewPCG(1, 2)}
}

func (r *reservoir) offer(key []byte) {
	progress.Note()
	key = key[:min(len(key), r.longest)]
	r.seen++
	if len(r.kept) < r.size {
		r.kept = append(r.kept, bytes.Clone(key))
	} else if i := r.random.Uint64() % r.seen; i < uint64(r.size) {
		r.kept[i] = append(r.kept[i][:0], key...)
	}
}

// chooseBounds returns, in order, the first key of every part but the first.
func chooseBounds(keys [][]byte, partitions int) [][]byte {
	slices.SortFunc(keys, bytes.Compare)
	var distinct [][]byte
	var weights []int
	for i, key := range keys {
		if i == 0 || !bytes.Equal(key, keys[i-1]) {
			distinct = append(distinct, key)
			weights = append(weights, 0)
		}
		weights[len(weights)-1]++
	}

	left := capHotKeys(weights, partitions)
	var bounds [][]byte
	filled := 0
	for i, weight := range weights {
		// Cut here if taking this key would overshoot an even share by more than leaving it falls short.
		if open := partitions - len(bounds); open > 1 && filled > 0 && (2*filled+weight)*open > 2*left {
			bounds = append(bounds, distinct[i])
			left -= filled
			filled = 0
		}
		filled += weight
	}
	// With too few keys, the first parts stay empty.
	return append(make([][]byte, partitions-1-len(bounds)), bounds...)
}

// capHotKeys lowers each weight to that of one part, and returns their sum. A key cannot be divided, so a hot one
// should use up one part and leave the others to the remaining keys.
func capHotKeys(weights []int, partitions int) (sum int) {
	rest := 0
	for _, weight := range weights {
		rest += weight
	}
	for _, weight := range slices.Backward(slices.Sorted(slices.Values(weights))) {
		if weight*partitions <= rest {
			break
		}
		rest -= weight
		partitions--
	}
	share := max((rest+partitions-1)/partitions, 1)
	for i := range weights {
		weights[i] = min(weights[i], share)
		sum += weights[i]
	}
	return sum
}
