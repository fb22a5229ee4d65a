package hadoop

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/engine/compression"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/program/streaming"
	"github.com/sheaf-mr/sheaf/internal/storage/inputfile"
)

const (
	linesPerMap = "mapreduce.input.lineinputformat.linespermap"
	minSplit    = "mapreduce.input.fileinputformat.split.minsize"

	// Hadoop's blocks have these sizes on one machine and on a cluster. Input of many GiB gets the larger.
	smallBlock, largeBlock = 32 << 20, 128 << 20
	manySplits             = 256
)

func compressed(file *model.File) bool { return compression.NamedCompressed(file.Path) }

// A splitter divides the input as Hadoop does, with one piece of one file for each map task.
type splitter struct {
	// lines is how many lines a piece has, or 0 to cut by size.
	lines, minSize, limit int
	// maps is how many tasks the user would like. A value below 1 means no hint.
	maps   int
	pieces []*model.Piece
}

func newSplitter(r *streaming.Reader, reducers int) *splitter {
	c := &splitter{
		minSize: r.Int(minSplit, 0, 0),
		maps:    r.Int(streaming.Maps, 0, math.MinInt),
		limit:   model.MaxTasks - reducers - 2, // commit and clean-up are tasks
	}
	if reducers == 0 {
		c.limit = model.MaxReducers // each writes a part
	}
	if r.Format() == streaming.NLineInput {
		c.lines = r.Int(linesPerMap, 1, 1)
	}
	return c
}

// splits returns the tasks in Hadoop's order, the largest first.
func (c *splitter) splits(ctx context.Context, files []*model.File) (splits []*model.Split, err error) {
	var total int64
	for _, file := range files {
		total += file.Size
	}
	size := min(max(total/manySplits, smallBlock), largeBlock)
	if c.maps > 0 { // As in Hadoop, the hint can make splits smaller than a block, but not larger.
		size = min(size, total/int64(c.maps))
	}
	size = max(size, int64(c.minSize), 1)
	for i, file := range files {
		if c.lines > 0 {
			err = c.cutByLines(ctx, int32(i), file)
		} else {
			err = c.cutBySize(int32(i), file, size)
		}
		if err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(c.pieces, func(a, b *model.Piece) int { return cmp.Compare(c.rank(b), c.rank(a)) })
	for _, piece := range c.pieces {
		if c.lines == 0 {
			piece = streaming.PieceOf(piece, files[piece.File].Size)
		}
		splits = append(splits, &model.Split{Pieces: []*model.Piece{piece}})
	}
	return splits, nil
}

// rank is a piece's length as Hadoop sees it, whose NLineInputFormat makes the first of a file one byte short.
func (c *splitter) rank(piece *model.Piece) int64 {
	if c.lines > 0 && piece.Offset == 0 {
		return piece.Length - 1
	}
	return piece.Length
}

func (c *splitter) add(file int32, from, to int64) error {
	if len(c.pieces) == c.limit {
		return fmt.Errorf("the input needs more than the %d map tasks that this job may have", c.limit)
	}
	c.pieces = append(c.pieces, &model.Piece{File: file, Offset: from, Length: to - from})
	return nil
}

// cutBySize lets the last piece be a tenth too large, as Hadoop does.
func (c *splitter) cutBySize(index int32, file *model.File, size int64) error {
	var from int64
	for ; !compressed(file) && file.Size-from-size > size/10; from += size {
		if err := c.add(index, from, from+size); err != nil {
			return err
		}
	}
	return c.add(index, from, file.Size)
}

func (c *splitter) cutByLines(ctx context.Context, index int32, file *model.File) error {
	if compressed(file) {
		return fmt.Errorf("NLineInputFormat cannot cut %s, which is compressed", file.Path)
	}
	if file.Size == 0 {
		return nil
	}
	f, err := inputfile.Read(ctx, file, 0, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	stored := bufio.NewReader(io.LimitReader(f, file.Size))
	var from int64
	var lines int
	var last byte
	for at := int64(0); at < file.Size; at++ {
		b, err := stored.ReadByte()
		if err != nil {
			return fmt.Errorf("cannot read %s: %w", file.Path, err)
		}
		if startsLine := last == '\n' || last == '\r' && b != '\n'; startsLine {
			lines++
			if lines == c.lines {
				if err := errors.Join(c.add(index, from, at), ctx.Err()); err != nil {
					return err
				}
				from = at
				lines = 0
			}
		}
		last = b
	}
	return c.add(index, from, file.Size)
}
