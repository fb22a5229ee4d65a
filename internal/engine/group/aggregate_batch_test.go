package group

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/engine/shuffle"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// randomBatches have two key columns whose dictionaries grow and change, and a column of numbers of every sort.
func randomBatches(random *rand.Rand) (batches []row.Batch) {
	columns := row.NewColumns("a", "b", "x")
	numbers := []func() row.Value{
		func() row.Value { return row.IntValue(random.Int64N(100) - 50) },
		func() row.Value { return row.DecimalValue(random.Int64N(1000), 2) },
		func() row.Value { return row.DecimalValue(random.Int64N(1000), random.IntN(2)) },
		func() row.Value { return row.IntValue(math.MaxInt64 >> 6) },
		func() row.Value { return row.IntValue(math.MinInt64) },
		func() row.Value { return cell("1.5") },
		row.NullValue,
	}
	number := numbers[0]
	for i := range 60 {
		batch := row.Batch{Columns: columns, Vectors: make([]row.Vector, 3), Len: 1 + random.IntN(40)}
		for column := range 2 {
			vector := &batch.Vectors[column]
			vector.Dictionary = &row.Dictionary{Size: 1 + i/8}
			scale := random.IntN(2) // One key has two spellings.
			for range batch.Len {
				code := random.IntN(vector.Dictionary.Size)
				vector.Codes = append(vector.Codes, uint32(code))
				vector.Values = append(vector.Values, row.DecimalValue(int64((code+i/20)*(1+9*scale)), scale))
			}
		}
		if random.IntN(8) == 0 {
			number = numbers[random.IntN(len(numbers))]
		}
		for range batch.Len {
			value := row.NullValue()
			if random.IntN(6) > 0 {
				value = number()
			}
			batch.Vectors[2].Values = append(batch.Vectors[2].Values, value)
		}
		batches = append(batches, batch)
	}
	return batches
}

type streamRecords struct{ *shuffle.Stream }

func (s streamRecords) Next() (k, v []byte, ok bool) {
	if !s.Stream.Next() {
		return nil, nil, false
	}
	return s.Key(), s.Value(), true
}

func aggregateBatches(t *testing.T, grouping *model.Grouping, batches []row.Batch, whole bool) (result string) {
	t.Helper()
	a := newAggregator(grouping)
	var sorter *shuffle.Sorter
	config := shuffle.Config{Partitions: 1, Memory: 1 << 20, Scratch: t.TempDir()}
	sorting := config
	sorting.Fold = a.Fold(func(k []byte) []byte { return sorter.Folded(k) })
	sorter = shuffle.NewSorter(sorting)
	defer sorter.Close()
	for _, batch := range batches {
		if whole {
			testkit.Equal(t, testkit.Must(a.PackBatch(batch, sorter)), batch.Len)
			continue
		}
		for i := range batch.Len {
			r := row.Row{Columns: batch.Columns, Values: make([]row.Value, len(batch.Vectors))}
			batch.CopyRow(r.Values, i)
			k, v, err := a.Pack(r)
			testkit.Equal(t, err, nil)
			if k != nil {
				sorter.Add(k, v)
			}
		}
	}
	a.Flush(sorter)
	var file bytes.Buffer
	size := testkit.Must(sorter.Finish(&file)).Size
	stored := bytes.NewReader(file.Bytes())
	sorted := testkit.Must(shuffle.Merge(config, 1, func(int) (io.ReadCloser, int64, error) {
		offset, length, err := shuffle.Locate(stored, size, 0)
		return io.NopCloser(io.NewSectionReader(stored, offset, length)), length, err
	}))
	defer sorted.Close()
	testkit.Equal(t, a.Reduce(streamRecords{sorted}, func(r row.Row) error {
		result += fmt.Sprintln(r)
		return nil
	}), nil)
	return result
}

func TestBatchesAreAggregatedAsTheirRowsWouldBe(t *testing.T) {
	aggregates := []*model.Aggregate{
		{Name: "rows", Function: model.Aggregate_FUNCTION_COUNT},
		{Name: "sum", Function: model.Aggregate_FUNCTION_SUM, Column: "x"},
		{Name: "count", Function: model.Aggregate_FUNCTION_COUNT, Column: "x"},
		{Name: "mean", Function: model.Aggregate_FUNCTION_MEAN, Column: "b"},
		{Name: "max", Function: model.Aggregate_FUNCTION_MAX, Column: "x"},
	}
	key := []*model.SortColumn{{Name: "a"}, {Name: "b"}}
	for seed := range 90 {
		grouping := &model.Grouping{Key: key[:seed%3], Aggregates: aggregates[:1+seed%5]}
		batches := randomBatches(rand.New(rand.NewPCG(uint64(seed), 0)))
		testkit.Equal(t, aggregateBatches(t, grouping, batches, true), aggregateBatches(t, grouping, batches, false))
	}
}
