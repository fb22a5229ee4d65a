package child

import (
	"errors"
	"os"
	"slices"
	"syscall"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// A round trip on the socket costs more than reading a small file. So the worker predicts which files a task will ask
// for, and sends them before it does. The first is sent with the task. The child still makes each later request, so
// that the worker knows which input it was reading if it dies.
const (
	// maxPrefetched is how many files may have been sent and not yet asked for. Each takes a descriptor in the child.
	maxPrefetched = 8
	// smallPiece is the largest piece that is prefetched. It fits in a pipe, so its download does not have to wait for
	// the child.
	smallPiece = 64 << 10
)

// An openKey is a model.Open in a form that can be compared.
type openKey struct {
	what           model.Open_What
	index          int32
	offset, length int64
	asLines        bool
}

func keyOf(o *model.Open) openKey {
	return openKey{o.GetWhat(), o.GetIndex(), o.GetOffset(), o.GetLength(), o.GetAsLines()}
}

// predictOpens lists the requests that a task is expected to make, in order. A wrong guess costs only a descriptor.
func predictOpens(task *model.Task) (keys []openKey) {
	if task.Gathered.GetMustOpen() {
		keys = append(keys, openKey{what: model.Open_WHAT_GATHERED})
	}
	for i := range task.Segments {
		if !isGathered(task.Gathered, i) {
			keys = append(keys, openKey{what: model.Open_WHAT_SEGMENT, index: i})
		}
	}
	for _, piece := range task.Pieces {
		if piece.Length > smallPiece {
			break
		}
		keys = append(keys, keyOfPiece(piece))
	}
	return keys
}

// A prefetcher answers one attempt's requests for files, ahead of time where it can.
type prefetcher struct {
	wire     *wire
	provider Provider
	// unsent is the message with the task, while it waits for the first file to be attached.
	unsent    *model.ToChild
	predicted []openKey
	// prefetched counts the files that were sent and not yet asked for, by request. waiting is its sum.
	prefetched map[openKey]int
	waiting    int
	reading    readPosition
}

func (p *prefetcher) begin(task *model.Task) error {
	keys := predictOpens(task)
	message := &model.ToChild{Message: &model.ToChild_Run{Run: task}}
	if len(keys) == 0 {
		return p.wire.send(message, nil)
	}
	p.unsent = message
	p.predicted = keys[1:]
	if err := p.answer(keys[0]); err != nil {
		return err
	}
	return p.prefetch()
}

func (p *prefetcher) answer(key openKey) error {
	p.reading.note(key)
	if p.prefetched[key] == 0 {
		return p.open(key)
	}
	p.prefetched[key]--
	if p.prefetched[key] == 0 {
		delete(p.prefetched, key)
	}
	p.waiting--
	return p.prefetch()
}

// prefetch sends several files at a time, so that the child wakes only once for them.
func (p *prefetcher) prefetch() error {
	if p.waiting > maxPrefetched/2 {
		return nil
	}
	for p.waiting < maxPrefetched && len(p.predicted) > 0 {
		key := p.predicted[0]
		p.predicted = p.predicted[1:]
		p.prefetched[key]++
		p.waiting++
		err := p.open(key)
		switch {
		case errors.Is(err, syscall.EPIPE) || errors.Is(err, syscall.ECONNRESET):
			p.predicted = nil // The child is dead, but its last requests have yet to be read.
		case err != nil:
			return err
		}
	}
	return nil
}

// open sends the child a file, or the reason why it cannot be opened. It returns an error only if sending fails.
func (p *prefetcher) open(key openKey) (err error) {
	request := &model.Open{What: key.what, Index: key.index, Offset: key.offset, Length: key.length, AsLines: key.asLines}
	answer := func(opened *model.Opened, file *os.File) {
		opened.Request = request
		m := &model.ToChild{Message: &model.ToChild_Opened{Opened: opened}}
		if p.unsent != nil {
			m = p.unsent
			p.unsent = nil
			m.First = opened
		}
		err = p.wire.send(m, file)
	}
	openErr := p.provider.Open(request, func(file *os.File, length int64) {
		answer(&model.Opened{Name: file.Name(), Length: length}, file)
	})
	if openErr != nil {
		p.predicted = nil
		answer(&model.Opened{Problem: model.AsProblem(openErr, model.Problem_CLASS_UNFIT)}, nil)
	}
	return err
}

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
	return openKey{what: model.Open_WHAT_FILE, index: piece.File, offset: max(piece.Offset-1, 0)}
}
