package child

import (
	"slices"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// readPosition follows a child's requests for input, to tell which piece it was reading if it dies or is killed.
//
// A child reads its pieces in order, but may open a piece's file several times and at other offsets: to find the end
// of the header, to check for corruption, or to number a line. So the requests cannot simply be counted.
type readPosition struct {
	// current is nil until the first request.
	current *model.Piece
	unread  []*model.Piece
}

func (r *readPosition) note(request openKey) {
	if request.what != model.Open_WHAT_FILE || len(r.unread) == 0 {
		return
	}
	sameFile := r.current != nil && r.current.File == request.index
	if sameFile && request != keyOfPiece(r.unread[0]) {
		return
	}
	next := slices.IndexFunc(r.unread, func(piece *model.Piece) bool { return piece.File == request.index })
	if next >= 0 {
		r.current = r.unread[next]
		r.unread = r.unread[next+1:]
	}
}

// keyOfPiece returns the request with which a child opens a piece. It starts one byte early, which tells the child
// whether a line begins at the piece's first byte.
func keyOfPiece(piece *model.Piece) openKey {
	return openKey{model.Open_WHAT_FILE, piece.File, max(piece.Offset-1, 0)}
}
