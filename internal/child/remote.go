package child

import (
	"io"
	"os"
	"slices"
	"sync"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// A remoteHost is the Host of one attempt in a child. It sends each call to the worker.
type remoteHost struct {
	server *server
	// mu pairs each request with its answer.
	mu sync.Mutex
	// ended keeps a goroutine that outlives the attempt from sending messages that would count for the next one.
	ended bool
	// prefetched holds the files that came before they were asked for.
	prefetched []openedFile
	// answered is the request whose file came with the task. It need not be sent.
	answered openKey

	gathered *model.Gathered
	// gatheredFile opens that file once. closeAtEnd is its descriptor, if it has one.
	gatheredFile func() (io.ReaderAt, error)
	closeAtEnd   *os.File
}

func newRemoteHost(s *server, task *model.Task, answered *model.Open) *remoteHost {
	h := &remoteHost{server: s, answered: keyOf(answered), gathered: task.Gathered}
	h.gatheredFile = sync.OnceValues(h.openGatheredFile)
	return h
}

func (h *remoteHost) end() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.ended = true
	h.closeAtEnd.Close()
	for _, opened := range h.prefetched {
		opened.file.Close() // Closing a nil file is harmless.
	}
}

func (h *remoteHost) await(key openKey) openedFile {
	for {
		if i := slices.IndexFunc(h.prefetched, func(opened openedFile) bool { return keyOf(opened.Request) == key }); i >= 0 {
			opened := h.prefetched[i]
			h.prefetched = slices.Delete(h.prefetched, i, i+1)
			return opened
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
	opened := h.await(keyOf(open))
	switch {
	case opened.Problem != nil:
		return nil, 0, opened.Problem
	case opened.file == nil:
		return nil, 0, model.Problemf(model.Problem_CLASS_FAILED, "open %s: too many open files", opened.Name)
	}
	return opened.file, opened.Length, nil
}

func (h *remoteHost) Open(request *model.Open) (io.ReadCloser, int64, error) {
	isSegment := request.What == model.Open_WHAT_SEGMENT || request.What == model.Open_WHAT_BOUNDS
	if isSegment && isGathered(h.gathered, request.Index) {
		return h.openGathered(request.Index)
	}
	file, length, err := h.request(request)
	if err != nil {
		return nil, 0, err
	}
	return struct {
		io.Reader
		io.Closer
	}{io.LimitReader(file, length), file}, length, nil
}

func (h *remoteHost) Create(asLines bool) (io.WriteCloser, error) {
	file, _, err := h.request(&model.Open{What: model.Open_WHAT_OUTPUT, AsLines: asLines})
	if err != nil {
		return nil, err
	}
	return outputFile{file}, nil
}

func (h *remoteHost) Report(progress *model.Progress) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.ended {
		h.server.send(&model.FromChild{Message: &model.FromChild_Progress{Progress: progress}})
	}
}

// An outputFile blames the worker, and not the user's code, for a write that fails.
type outputFile struct{ file *os.File }

func (o outputFile) Write(p []byte) (int, error) {
	n, err := o.file.Write(p)
	return n, unfit(err)
}

func (o outputFile) Close() error { return unfit(o.file.Close()) }

func unfit(err error) error {
	if err == nil {
		return nil
	}
	return model.AsProblem(err, model.Problem_CLASS_UNFIT)
}
