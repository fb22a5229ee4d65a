package plan

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// Each piece of an excerpt may cost a process, and the whole should cost a second.
const (
	// excerptPlaces is how many places of the input are read, as long as each gets leastExcerpt bytes.
	excerptPlaces, leastExcerpt = 32, 64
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

// takeExcerpt narrows the spec's input to about size bytes of text, and returns the files that are left. Each mapper
// gets an equal share, so that a join has both of its sides.
func (p *Planned) takeExcerpt(c cutter, size int64) ([]*model.File, error) {
	spec, byMapper := p.Spec, map[int32][]*model.File{}
	for _, file := range c.files {
		if file.Size > 0 {
			byMapper[file.Mapper] = append(byMapper[file.Mapper], file)
		}
	}
	e := &Excerpt{InputFiles: spec.InputFiles, InputBytes: spec.InputBytes}
	for _, mapper := range slices.Sorted(maps.Keys(byMapper)) {
		if err := e.add(c, byMapper[mapper], max(size/int64(len(byMapper)), 1)); err != nil {
			return nil, err
		}
	}
	p.Excerpt, spec.InputFiles, spec.InputBytes = e, int64(len(e.files)), 0
	for _, piece := range e.pieces {
		spec.InputBytes += min(piece.Length, e.files[piece.File].Size)
	}
	return e.files, nil
}

func (e *Excerpt) add(c cutter, all []*model.File, size int64) error {
	var total int64
	for _, file := range all {
		total += file.Size
	}
	places, fit := min(max(size/leastExcerpt, 1), excerptPlaces), size/(total/int64(len(all)))
	if c.reading.GetWholeFiles() {
		places = 1
	}
	files := make([]*model.File, min(max(places, min(fit, maxExcerptFiles)), int64(len(all))))
	if total <= size && len(all) <= maxExcerptFiles {
		files = make([]*model.File, len(all))
	}
	for i := range files {
		files[i] = all[i*(len(all)-1)/max(len(files)-1, 1)]
	}
	cuttable, err := c.cuttable(files)
	if err != nil {
		return err
	}
	shares := share(size, files, func(file *model.File) int64 {
		if !cuttable[file] {
			return math.MaxInt64 // It may be compressed, and hold any amount of text.
		}
		return file.Size
	})
	for _, file := range files {
		length, windows := shares[file], int64(1)
		switch {
		case c.reading.GetWholeFiles():
			length = file.Size
		case !cuttable[file] && length == file.Size:
			length++ // Or else it would mean all of the text.
		case cuttable[file] && length < file.Size:
			windows = min(max(places/int64(len(files)), 1), length)
		}
		for i := range windows {
			e.pieces = append(e.pieces, &model.Piece{File: int32(len(e.files)), Offset: file.Size / windows * i, Length: length / windows})
		}
		e.files = append(e.files, file)
	}
	return nil
}

// share divides size evenly, but passes on what a file has no use for.
func share(size int64, files []*model.File, need func(*model.File) int64) map[*model.File]int64 {
	shares := map[*model.File]int64{}
	for i, file := range slices.SortedStableFunc(slices.Values(files), func(a, b *model.File) int { return cmp.Compare(need(a), need(b)) }) {
		shares[file] = max(min(need(file), size/int64(len(files)-i)), 1)
		size -= shares[file]
	}
	return shares
}

// splits has at least one.
func (e *Excerpt) splits() []*model.Split {
	splits := make([]*model.Split, min(max(len(e.pieces), 1), excerptSplits))
	for i := range splits {
		splits[i] = &model.Split{Pieces: e.pieces[i*len(e.pieces)/len(splits) : (i+1)*len(e.pieces)/len(splits)]}
	}
	return splits
}
