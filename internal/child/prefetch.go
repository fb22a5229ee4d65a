package child

import (
	"errors"
	"os"
	"syscall"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// A round trip on the socket costs more than reading a small file. So the worker answers the requests that it can
// foresee before they come. The first goes with the task. The child still makes each later request, which tells what it
// was reading should it die.
const (
	// maxPrefetched is how many early answers may be waiting, each with a descriptor.
	maxPrefetched = 8
	// smallPiece fits in a pipe, so that a download which is started early does not have to wait.
	smallPiece = 64 << 10
)

// A openKey is an Open that can be compared.
type openKey struct {
	what   model.Open_What
	index  int32
	offset int64
}

func keyOf(o *model.Open) openKey { return openKey{o.GetWhat(), o.GetIndex(), o.GetOffset()} }

// predictOpens lists requests that a task will make, in order. A wrong guess costs only a descriptor.
func predictOpens(task *model.Task) (wants []openKey) {
	for i := range task.Segments {
		wants = append(wants, openKey{model.Open_WHAT_SEGMENT, i, 0})
	}
	for _, piece := range task.Pieces {
		if piece.Length > smallPiece {
			break
		}
		wants = append(wants, keyOfPiece(piece))
	}
	return wants
}

// A prefetcher answers one attempt's requests.
type prefetcher struct {
	wire     *wire
	provider Provider
	// unsent is the order that is waiting for its first answer.
	unsent    *model.ToChild
	predicted []openKey
	// prefetched counts the answers whose requests have yet to come, which are waiting in all.
	prefetched map[openKey]int
	waiting    int
	reading    readPosition
}

func (g *prefetcher) begin(task *model.Task, wants []openKey) error {
	order := &model.ToChild{Message: &model.ToChild_Run{Run: task}}
	if len(wants) == 0 {
		return g.wire.send(order, nil)
	}
	g.unsent, g.predicted = order, wants[1:]
	if err := g.answer(wants[0]); err != nil {
		return err
	}
	return g.prefetch()
}

func (g *prefetcher) answer(w openKey) error {
	g.reading.note(w)
	if g.prefetched[w] == 0 {
		return g.open(w)
	}
	g.prefetched[w]--
	if g.prefetched[w] == 0 {
		delete(g.prefetched, w)
	}
	g.waiting--
	return g.prefetch()
}

// prefetch sends early answers some at a time, so that the child wakes once for them.
func (g *prefetcher) prefetch() error {
	if g.waiting > maxPrefetched/2 {
		return nil
	}
	for g.waiting < maxPrefetched && len(g.predicted) > 0 {
		w := g.predicted[0]
		g.predicted = g.predicted[1:]
		g.prefetched[w]++
		g.waiting++
		switch err := g.open(w); {
		case errors.Is(err, syscall.EPIPE) || errors.Is(err, syscall.ECONNRESET):
			g.predicted = nil // The child is dead, but its last requests have yet to be read.
		case err != nil:
			return err
		}
	}
	return nil
}

func (g *prefetcher) open(w openKey) (err error) {
	request := &model.Open{What: w.what, Index: w.index, Offset: w.offset}
	answer := func(opened *model.Opened, file *os.File) {
		opened.Request = request
		m := &model.ToChild{Message: &model.ToChild_Opened{Opened: opened}}
		if g.unsent != nil {
			m, g.unsent = g.unsent, nil
			m.First = opened
		}
		err = g.wire.send(m, file)
	}
	refusal := g.provider.Open(request, func(file *os.File, length int64) {
		answer(&model.Opened{Name: file.Name(), Length: length}, file)
	})
	if refusal != nil {
		g.predicted = nil
		answer(&model.Opened{Problem: model.AsProblem(refusal, model.Problem_CLASS_UNFIT)}, nil)
	}
	return err
}
