package streaming

import "github.com/sheaf-mr/sheaf/internal/model"

// PieceOf returns the piece that has the same lines as one of Hadoop's splits, in a file of this size. Hadoop gives a
// line that starts exactly at a cut to the split before it, and Sheaf to the piece after it. So each cut moves by a byte.
func PieceOf(split *model.Piece, size int64) *model.Piece { return moveCuts(split, size, 1) }

// splitOf undoes PieceOf.
func splitOf(piece *model.Piece, size int64) *model.Piece { return moveCuts(piece, size, -1) }

func moveCuts(piece *model.Piece, size, by int64) *model.Piece {
	from, to := piece.Offset, piece.Offset+piece.Length
	if from > 0 {
		from += by
	}
	if to < size {
		to += by
	}
	return &model.Piece{File: piece.File, Offset: from, Length: to - from}
}
