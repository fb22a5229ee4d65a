package task

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// In a step that partitions, a row takes one of three ways to its part (see partition_map.go):
//
//	its partition is common among the map's first rows    straight to a part that the map keeps open
//	its partition is large once the map has all its rows  through the map's sorter, to one part at a time
//	any other                                             through the sorter and the shuffle, to a reducer's part
//
// So a huge partition is the work of all maps, a small one is one file however many maps there are, and a task has few
// files open. The choice follows from the sizes of a map's own rows, so every attempt makes the same.

const (
	// A map writes a partition that has largePartition bytes of its rows, or smallPartition and a mapShare'th of all.
	largePartition, smallPartition, mapShare = 4 << 20, 64 << 10, 64
	// maxPartitionPath leaves room for the output's own name in a key on S3, which has up to 1,024 bytes.
	maxPartitionPath = 700
)

// A rowPartitioner turns rows into records. A key is the values as they are in the directories' names, with slashes between.
type rowPartitioner struct {
	by       []string
	selector *row.Selector
	codec    *row.Codec
	key      []byte
	value    []byte
	// sizes holds the bytes of each partition's rows, by the hash of its key, and total those of all.
	sizes map[uint64]*int64
	total int64
	// values holds the hashes of each column's values, to tell which is to blame for too many partitions.
	values []map[uint64]bool
}

func (a *Attempt) newRowPartitioner() *rowPartitioner {
	by := a.Step().Output.PartitionBy
	p := &rowPartitioner{by: by, selector: row.NewSelector(by...), codec: a.partitionCodec(), sizes: map[uint64]*int64{}}
	for range by {
		p.values = append(p.values, map[uint64]bool{})
	}
	return p
}

func (a *Attempt) partitionCodec() *row.Codec {
	return row.NewCodec(a.shuffled.UsualColumns)
}

// setKey refuses a row whose values cannot name directories.
func (p *rowPartitioner) setKey(r row.Row) error {
	if r.IsItem() {
		return fmt.Errorf("only dicts can be partitioned, and the result has the item %s", r.Values[0])
	}
	inPath, err := p.selector.Select(r)
	if err != nil {
		return err
	}
	p.key = p.key[:0]
	names := 0
	for i, v := range inPath.Values {
		if i > 0 {
			p.key = append(p.key, '/')
		}
		p.key, err = format.AppendPartitionValue(p.key, p.by[i], v)
		names += len(p.by[i]) + len("=")
		if err == nil && names+len(p.key) > maxPartitionPath {
			err = fmt.Errorf("the path would have more than %d bytes", maxPartitionPath)
		}
		if err != nil {
			return fmt.Errorf("the value %s of the column %q cannot name a directory for --partition-by: %w", v, p.by[i], err)
		}
	}
	return nil
}

// count adds the row of key and value to the size of its partition, and refuses one partition too many.
func (p *rowPartitioner) count() error {
	hash := xxh3.Hash(p.key)
	size := p.sizes[hash]
	if size == nil {
		size = new(int64)
		p.sizes[hash] = size
		if err := p.addPartition(p.key, model.MaxPartitions); err != nil {
			return err
		}
	}
	*size += int64(len(p.value))
	p.total += int64(len(p.value))
	return nil
}

// addPartition notes the values of a key that is new in sizes.
func (p *rowPartitioner) addPartition(key []byte, limit int) error {
	for i, value := range strings.Split(string(key), "/") {
		p.values[i][xxh3.HashString(value)] = true
	}
	if len(p.sizes) <= limit {
		return nil
	}
	most := len(slices.MaxFunc(p.values, func(a, b map[uint64]bool) int { return cmp.Compare(len(a), len(b)) }))
	return model.TooManyPartitions(p.by[slices.IndexFunc(p.values, func(values map[uint64]bool) bool { return len(values) == most })])
}

func (p *rowPartitioner) sizeOf(key []byte) int64 { return *p.sizes[xxh3.Hash(key)] }

// partitioningWork is that of a step that partitions. Its Reduce is only for a replay, which shows the rows.
func (a *Attempt) partitioningWork() Work {
	return Work{
		Map: (*Piece).CopyRows,
		Reduce: func(in *Groups, out *Output) error {
			codec := a.partitionCodec()
			for _, value, ok := in.Next(); ok; _, value, ok = in.Next() {
				if err := out.EmitRow(codec.Decode(value)); err != nil {
					return err
				}
			}
			return nil
		},
	}
}

// reducePartitions writes the rows that the maps have not. The task's own part is empty, and is left out of the output.
func (a *Attempt) reducePartitions() (*model.Result, error) {
	p := a.newRowPartitioner()
	files, err := a.newPartitionWriter(a.task.Id)
	if err != nil {
		return nil, err
	}
	defer files.abandon()
	// Partitions are spread by a hash, so a reducer that gets over twice its share of the limit can refuse them early.
	limit := min(model.MaxPartitions, 2*model.MaxPartitions/int(a.Step().Reducers)+1000)
	a.work.Reduce = func(in *Groups, _ *Output) error {
		for key, value, ok := in.Next(); ok; key, value, ok = in.Next() {
			if !files.isAt(key) {
				p.sizes[xxh3.Hash(key)] = nil
				if err := p.addPartition(key, limit); err != nil {
					return err
				}
			}
			if err := files.write(key, value); err != nil {
				return err
			}
		}
		return files.close()
	}
	if err := a.reduce(&Output{}); err != nil {
		return nil, err
	}
	return &model.Result{}, a.write((*outputFile).create)
}
