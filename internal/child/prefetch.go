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
	// maxAhead is how many early answers may be waiting, each with a descriptor.
	maxAhead = 8
	// smallPiece fits in a pipe, so that a download which is started early does not have to wait.
	smallPiece = 64 << 10
)

// A want is an Open that can be compared.
type want struct {
	what   model.Open_What
	index  int32
	offset int64
}

func wantOf(o *model.Open) want { return want{o.GetWhat(), o.GetIndex(), o.GetOffset()} }

// foresee lists requests that a task will make, in order. A wrong guess costs only a descriptor.
func foresee(task *model.Task) (wants []want) {
	for i := range task.Segments {
		wants = append(wants, want{model.Open_WHAT_SEGMENT, i, 0})
	}
	for _, piece := range task.Pieces {
		if piece.Length > smallPiece {
			break
		}
		wants = append(wants, wantOfPiece(piece))
	}
	return wants
}

// A granter answers one attempt's requests.
type granter struct {
	wire     *wire
	supplier Supplier
	// unsent is the order that is waiting for its first answer.
	unsent   *model.ToChild
	foreseen []want
	// early counts the answers whose requests have yet to come, which are waiting in all.
	early   map[want]int
	waiting int
	reading readPosition
}

func (g *granter) begin(task *model.Task, wants []want) error {
	order := &model.ToChild{Message: &model.ToChild_Run{Run: task}}
	if len(wants) == 0 {
		return g.wire.send(order, nil)
	}
	g.unsent, g.foreseen = order, wants[1:]
	if err := g.answer(wants[0]); err != nil {
		return err
	}
	return g.runAhead()
}

func (g *granter) answer(w want) error {
	g.reading.note(w)
	if g.early[w] == 0 {
		return g.grant(w)
	}
	g.early[w]--
	if g.early[w] == 0 {
		delete(g.early, w)
	}
	g.waiting--
	return g.runAhead()
}

// runAhead sends early answers some at a time, so that the child wakes once for them.
func (g *granter) runAhead() error {
	if g.waiting > maxAhead/2 {
		return nil
	}
	for g.waiting < maxAhead && len(g.foreseen) > 0 {
		w := g.foreseen[0]
		g.foreseen = g.foreseen[1:]
		g.early[w]++
		g.waiting++
		switch err := g.grant(w); {
		case errors.Is(err, syscall.EPIPE) || errors.Is(err, syscall.ECONNRESET):
			g.foreseen = nil // The child is dead, but its last requests have yet to be read.
		case err != nil:
			return err
		}
	}
	return nil
}

func (g *granter) grant(w want) (err error) {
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
	refusal := g.supplier.Open(request, func(file *os.File, length int64) {
		answer(&model.Opened{Name: file.Name(), Length: length}, file)
	})
	if refusal != nil {
		g.foreseen = nil
		answer(&model.Opened{Problem: model.AsProblem(refusal, model.Problem_CLASS_UNFIT)}, nil)
	}
	return err
}
