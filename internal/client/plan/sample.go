package plan

import "github.com/sheaf-mr/sheaf/internal/model"

const (
	windowsPerReducer      = 8
	minWindows, maxWindows = 32, 8192
	sampleBytes, minWindow = 4 << 20, 16 << 10
	// A sample of whole files is about this fraction of the input, unless that is little.
	wholeShare, minWholeSample = 16, 64 << 20
)

// sample spreads windows evenly over the input, as if its files were joined.
func (c cutter) sample(total, reducers int64) (*model.Split, error) {
	windows := c.windows(total, reducers)
	var touched []*model.File
	for i, window := range windows {
		if i == 0 || window.File != windows[i-1].File {
			touched = append(touched, c.files[window.File])
		}
	}
	cuttable, err := c.cuttable(touched)
	if err != nil {
		return nil, err
	}
	// Windows that touch are joined. Those of a file that cannot be cut all move to its start.
	var pieces []*model.Piece
	for _, window := range windows {
		cut := cuttable[c.files[window.File]]
		if n := len(pieces); n > 0 {
			if last := pieces[n-1]; last.File == window.File && (!cut || last.Offset+last.Length == window.Offset) {
				last.Length += window.Length
				continue
			}
		}
		if !cut {
			window.Offset = 0
		}
		pieces = append(pieces, window)
	}
	if c.keepsWhole() {
		pieces = c.widen(pieces, max(total/wholeShare, minWholeSample))
	}
	return &model.Split{Pieces: pieces}, nil
}

func (c cutter) windows(total, reducers int64) (pieces []*model.Piece) {
	windows := min(max(windowsPerReducer*reducers, minWindows), maxWindows)
	stride := (total + windows - 1) / windows
	width := min(max(sampleBytes/windows, minWindow), stride)
	filesPerWindow := max(maxPieces/2/windows, 1)

	index, start := 0, int64(0) // a file, and where it starts
	for from := int64(0); from < total; from += stride {
		at, end := from, min(from+width, total)
		for n := int64(0); at < end && n < filesPerWindow; n++ {
			for start+c.files[index].Size <= at {
				start += c.files[index].Size
				index++
			}
			length := min(end, start+c.files[index].Size) - at
			pieces = append(pieces, &model.Piece{File: int32(index), Offset: at - start, Length: length})
			at += length
		}
	}
	return pieces
}

// widen makes whole files of some of the pieces, for code that may choke on less. One task maps them all, in turn.
func (c cutter) widen(pieces []*model.Piece, budget int64) (kept []*model.Piece) {
	var size int64
	for _, piece := range pieces {
		piece.Length = c.files[piece.File].Size
		size += piece.Length
	}
	for i := 0; i < len(pieces); i += int(size/budget) + 1 {
		kept = append(kept, pieces[i])
	}
	return kept
}
