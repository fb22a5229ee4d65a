package child

import (
	"io"
	"os"
	"slices"
	"sync"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// A remoteHost is the worker, as one attempt sees it through the socket.
type remoteHost struct {
	server *server
	// mu pairs each request with its answer.
	mu sync.Mutex
	// ended keeps a goroutine that outlives the attempt from speaking for the next one.
	ended bool
	// prefetched holds the answers that came before their requests.
	prefetched []openedFile
	// answered is the request whose answer came with the task, until it is made.
	answered openKey
}

func (h *remoteHost) end() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.ended = true
	for _, g := range h.prefetched {
		g.file.Close() // which a nil one allows
	}
}

func (h *remoteHost) await(w openKey) openedFile {
	for {
		if i := slices.IndexFunc(h.prefetched, func(g openedFile) bool { return keyOf(g.Request) == w }); i >= 0 {
			g := h.prefetched[i]
			h.prefetched = slices.Delete(h.prefetched, i, i+1)
			return g
		}
		h.prefetched = append(h.prefetched, <-h.server.opened)
	}
}

func (h *remoteHost) request(open *model.Open) (*os.File, int64, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.ended {
		return nil, 0, model.Problemf(model.Problem_CLASS_FAILED, "the attempt has ended")
	}
	if keyOf(open) == h.answered {
		h.answered = openKey{}
	} else {
		h.server.send(&model.FromChild{Message: &model.FromChild_Open{Open: open}})
	}
	g := h.await(keyOf(open))
	switch {
	case g.Problem != nil:
		return nil, 0, g.Problem
	case g.file == nil:
		return nil, 0, model.Problemf(model.Problem_CLASS_FAILED, "open %s: too many open files", g.Name)
	}
	return g.file, g.Length, nil
}

func (h *remoteHost) Open(what model.Open_What, index int32, offset int64) (io.ReadCloser, int64, error) {
	file, length, err := h.request(&model.Open{What: what, Index: index, Offset: offset})
	if err != nil {
		return nil, 0, err
	}
	return struct {
		io.Reader
		io.Closer
	}{io.LimitReader(file, length), file}, length, nil
}

func (h *remoteHost) Create() (io.WriteCloser, error) {
	file, _, err := h.request(&model.Open{What: model.Open_WHAT_OUTPUT})
	if err != nil {
		return nil, err
	}
	return output{file}, nil
}

func (h *remoteHost) Report(progress *model.Progress) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.ended {
		h.server.send(&model.FromChild{Message: &model.FromChild_Progress{Progress: progress}})
	}
}

// output blames the storage, not the user's code, for a write that fails.
type output struct{ file *os.File }

func (o output) Write(p []byte) (int, error) {
	n, err := o.file.Write(p)
	return n, unfit(err)
}

func (o output) Close() error { return unfit(o.file.Close()) }

func unfit(err error) error {
	if err == nil {
		return nil
	}
	return model.AsProblem(err, model.Problem_CLASS_UNFIT)
}
