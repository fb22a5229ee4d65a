package split

import "github.com/sheaf-mr/sheaf/internal/model"

const (
	rangesPerReducer      = 8
	minRanges, maxRanges  = 32, 8192
	sampleBytes, minRange = 4 << 20, 16 << 10
	// A sample of whole files is about this fraction of the input, unless that is little.
	wholeShare, minWholeSample = 16, 64 << 20
)

// Sample returns the input of a sample task: short ranges, spread evenly over the files as if they were joined.
// total is the size of all the files.
func (s Splitter) Sample(total, reducers int64) (*model.Split, error) {
	ranges := s.sampleRanges(total, reducers)
	var touched []*model.File
	for i, piece := range ranges {
		if i == 0 || piece.File != ranges[i-1].File {
			touched = append(touched, s.Files[piece.File])
		}
	}
	cuts, err := s.Cuts(touched)
	if err != nil {
		return nil, err
	}
	// Ranges that touch are joined. In a file that cannot be cut, they become one piece at its start.
	var pieces []*model.Piece
	for _, piece := range ranges {
		cut := cuts[s.Files[piece.File]].Splittable
		if n := len(pieces); n > 0 {
			if last := pieces[n-1]; last.File == piece.File && (!cut || last.Offset+last.Length == piece.Offset) {
				last.Length += piece.Length
				continue
			}
		}
		if !cut {
			piece.Offset = 0
		}
		pieces = append(pieces, piece)
	}
	if s.NoSplit || !s.Format.PartlyReadable() {
		pieces = s.widen(pieces, max(total/wholeShare, minWholeSample))
	}
	return &model.Split{Pieces: pieces}, nil
}

func (s Splitter) sampleRanges(total, reducers int64) (pieces []*model.Piece) {
	count := min(max(rangesPerReducer*reducers, minRanges), maxRanges)
	stride := (total + count - 1) / count
	width := min(max(sampleBytes/count, minRange), stride)
	filesPerRange := max(maxPieces/2/count, 1)

	index, start := 0, int64(0) // a file, and where it starts
	for from := int64(0); from < total; from += stride {
		at, end := from, min(from+width, total)
		for n := int64(0); at < end && n < filesPerRange; n++ {
			for start+s.Files[index].Size <= at {
				start += s.Files[index].Size
				index++
			}
			length := min(end, start+s.Files[index].Size) - at
			pieces = append(pieces, &model.Piece{File: int32(index), Offset: at - start, Length: length})
			at += length
		}
	}
	return pieces
}

// widen extends each piece to its whole file, and keeps about budget bytes of them, since one task maps them all.
func (s Splitter) widen(pieces []*model.Piece, budget int64) (kept []*model.Piece) {
	var size int64
	for _, piece := range pieces {
		piece.Length = s.Files[piece.File].Size
		size += piece.Length
	}
	for i := 0; i < len(pieces); i += int(size/budget) + 1 {
		kept = append(kept, pieces[i])
	}
	return kept
}
