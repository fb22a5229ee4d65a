package plan

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/engine/split"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// Each piece of an excerpt may cost a process, and the whole should cost a second.
const (
	// excerptRanges is how many ranges of the input are read, as long as each gets minRangeSize bytes.
	excerptRanges, minRangeSize = 32, 64
	// maxExcerptFiles is the limit if files are so small that more of them fit.
	maxExcerptFiles = 256
	excerptSplits   = 8
)

// An Excerpt is what --sample reads in place of the input.
type Excerpt struct {
	// InputFiles and InputBytes measure all of the input.
	InputFiles, InputBytes int64

	files  []*model.File
	pieces []*model.Piece
}

// takeExcerpt narrows each input to about size bytes of text. A table to join with is read whole, since rows would
// otherwise lack their matches.
func (p *Planned) takeExcerpt(inputs []*input, size int64) error {
	p.Excerpt = &Excerpt{InputFiles: p.Spec.InputFiles, InputBytes: p.Spec.InputBytes}
	for _, in := range inputs {
		if in.joined {
			continue
		}
		if err := in.takeExcerpt(size); err != nil {
			return err
		}
	}
	p.measure(inputs)
	return nil
}

// takeExcerpt gives each mapper an equal share, so that a join by mappers has both of its sides.
func (in *input) takeExcerpt(size int64) error {
	byMapper := map[int32][]*model.File{}
	for _, file := range in.splitter.Files {
		if file.Size > 0 {
			byMapper[file.Mapper] = append(byMapper[file.Mapper], file)
		}
	}
	e := &Excerpt{}
	for _, mapper := range slices.Sorted(maps.Keys(byMapper)) {
		if err := e.add(in.splitter, byMapper[mapper], max(size/int64(len(byMapper)), 1)); err != nil {
			return err
		}
	}
	in.excerpt, in.splitter.Files, in.splits = e, e.files, e.splits()
	in.markSampled(e.pieces)
	return nil
}

// add takes about size bytes from files that are spread evenly among all.
func (e *Excerpt) add(splitter split.Splitter, all []*model.File, size int64) error {
	var total int64
	for _, file := range all {
		total += file.Size
	}
	fit := size / (total / int64(len(all))) // how many files of average size
	ranges := min(max(size/minRangeSize, 1), excerptRanges)
	if !splitter.Format.PartlyReadable() {
		ranges = 1
	}
	files := make([]*model.File, min(max(ranges, min(fit, maxExcerptFiles)), int64(len(all))))
	if total <= size && len(all) <= maxExcerptFiles {
		files = make([]*model.File, len(all))
	}
	for i := range files {
		files[i] = all[i*(len(all)-1)/max(len(files)-1, 1)]
	}
	cuts, err := splitter.Cuts(files)
	if err != nil {
		return err
	}
	shares := share(size, files, func(file *model.File) int64 {
		if !cuts[file].Splittable {
			return math.MaxInt64 // It may be compressed, and hold any amount of text.
		}
		return file.Size
	})
	for _, file := range files {
		length := shares[file]
		pieces := int64(1)
		switch {
		case !splitter.Format.PartlyReadable():
			length = file.Size
		case !cuts[file].Splittable && length == file.Size:
			length++ // A piece as long as its file would mean all of the decompressed text.
		case cuts[file].Splittable && length < file.Size:
			pieces = min(max(ranges/int64(len(files)), 1), length)
		}
		for i := range pieces {
			e.pieces = append(e.pieces, &model.Piece{File: int32(len(e.files)), Offset: file.Size / pieces * i, Length: length / pieces})
		}
		e.files = append(e.files, file)
	}
	return nil
}

// share divides size evenly, but what a small file does not need goes to the larger ones.
func share(size int64, files []*model.File, need func(*model.File) int64) map[*model.File]int64 {
	shares := map[*model.File]int64{}
	for i, file := range slices.SortedStableFunc(slices.Values(files), func(a, b *model.File) int { return cmp.Compare(need(a), need(b)) }) {
		shares[file] = max(min(need(file), size/int64(len(files)-i)), 1)
		size -= shares[file]
	}
	return shares
}

// splits groups the pieces into at least one split.
func (e *Excerpt) splits() []*model.Split {
	splits := make([]*model.Split, min(max(len(e.pieces), 1), excerptSplits))
	for i := range splits {
		splits[i] = &model.Split{Pieces: e.pieces[i*len(e.pieces)/len(splits) : (i+1)*len(e.pieces)/len(splits)]}
	}
	return splits
}
