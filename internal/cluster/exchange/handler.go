package exchange

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/klauspost/compress/s2"
	"google.golang.org/protobuf/encoding/protodelim"
	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/engine/shuffle"
	"github.com/sheaf-mr/sheaf/internal/model"
)

const (
	// maxAttempts is how many segments one request may ask for. maxRequest has room for that many of the longest names.
	maxAttempts = 10_000
	maxRequest  = 1 << 20
	// copySize is the size of the few buffers that a transfer holds at either end.
	copySize = 128 << 10
	// flushEvery keeps the caller from timing out while a slow disk fills the buffer with many small segments.
	flushEvery = time.Second
	// writeTimeout frees the connection of a caller that has stopped reading.
	writeTimeout = time.Minute
)

// A handler serves a shuffle directory. A request names one partition of several attempts' files, and the reply has a
// model.SegmentHeader for each, followed by that segment's bytes.
type handler struct {
	dir                          *ShuffleDir
	connections, requests, bytes atomic.Int64
}

func (h *handler) countConnections(_ net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		h.connections.Add(1)
	case http.StateClosed:
		h.connections.Add(-1)
	}
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h.requests.Add(1)
	if h.connections.Load() > maxKeptAlive {
		w.Header().Set("Connection", "close")
	}
	request, err := readRequest(http.MaxBytesReader(w, r.Body, maxRequest))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	if request.ShuffleDir != h.dir.ID {
		http.Error(w, "it is another worker's address", http.StatusMisdirectedRequest)
		return
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	out := &flushingWriter{ResponseWriter: w, sent: &h.bytes, sentAt: time.Now()}
	pool := &plainWriters
	if request.Compress {
		pool = &compressingWriters
	}
	buffer := pool.Get().(replyWriter)
	defer pool.Put(buffer)
	buffer.Reset(out)
	for i, attempt := range request.Attempts {
		err := h.send(buffer, request, attempt)
		request.Skip = 0
		if err != nil || i == len(request.Attempts)-1 || time.Since(out.sentAt) > flushEvery {
			err = errors.Join(err, buffer.Flush())
		}
		if err != nil {
			panic(http.ErrAbortHandler) // The caller asks again for the rest.
		}
	}
}

// A replyWriter buffers a reply, and may compress it.
type replyWriter interface {
	io.Writer
	Reset(to io.Writer)
	Flush() error
}

var (
	plainWriters       = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, copySize) }}
	compressingWriters = sync.Pool{New: func() any { return s2.NewWriter(nil, s2.WriterConcurrency(1), s2.WriterBlockSize(copySize)) }}
	copyBuffers        = sync.Pool{New: func() any { return new([copySize]byte) }}
)

func readRequest(body io.Reader) (*model.FetchRequest, error) {
	request := &model.FetchRequest{}
	data, err := io.ReadAll(body)
	if err == nil {
		err = proto.Unmarshal(data, request)
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("cannot read the request: %w", err)
	case len(request.Attempts) > maxAttempts:
		return nil, fmt.Errorf("the request names %d attempts, and the limit is %d", len(request.Attempts), maxAttempts)
	case !model.IsJobID(request.Job) || request.Partition < 0 || request.Skip < 0 ||
		slices.ContainsFunc(request.Attempts, func(name string) bool { return !model.IsAttemptName(name) }):
		return nil, errors.New("the request must name a job, its attempts and a partition")
	}
	return request, nil
}

// send writes one segment, or a header that says why it is missing.
func (h *handler) send(out io.Writer, request *model.FetchRequest, attempt string) error {
	segment, file, err := h.open(request, attempt)
	defer file.Close() // Closing a nil file is harmless.
	if isTransient(err) {
		return err
	}
	header := &model.SegmentHeader{Length: segment.Length}
	if err != nil {
		header.MissingReason = err.Error()
	} else if isOmitted(request, segment) {
		header.Length = 0
	}
	_, err = protodelim.MarshalTo(out, header)
	if err != nil || request.HeadersOnly || request.Skip >= header.Length {
		return err
	}
	if segment.Data != nil {
		_, err = out.Write(segment.Data[request.Skip:])
		return err
	}
	return copyRange(out, file, segment.Offset+request.Skip, segment.Offset+segment.Length)
}

func isOmitted(request *model.FetchRequest, segment shuffle.Segment) bool {
	return request.OmitEmpty && segment.Length == shuffle.EmptySegment
}

// open finds a segment. It opens the file unless the cache has all that the reply needs. A caller that asks only for
// headers wants to know which files are gone, which the cache cannot say.
func (h *handler) open(request *model.FetchRequest, attempt string) (shuffle.Segment, *os.File, error) {
	id := shuffle.FileID{Job: request.Job, Attempt: attempt}
	segment, found := h.dir.Cache.Find(id, int(request.Partition))
	if found && !request.HeadersOnly && (segment.Data != nil || isOmitted(request, segment)) {
		return segment, nil, nil
	}
	file, err := h.dir.Open(request.Job, attempt)
	if err != nil {
		return shuffle.Segment{}, nil, err
	}
	info, err := file.Stat()
	if err == nil {
		segment, err = h.dir.Cache.Load(id, int(request.Partition), file, info.Size(), len(request.Attempts))
	}
	if err == nil && segment.Offset+segment.Length > info.Size() {
		err = errors.New("it has been cut short since its index was read")
	}
	if err != nil {
		return shuffle.Segment{}, file, fmt.Errorf("%s: %w", file.Name(), err)
	}
	return segment, file, nil
}

func copyRange(out io.Writer, file *os.File, from, to int64) error {
	buffer := copyBuffers.Get().(*[copySize]byte)
	defer copyBuffers.Put(buffer)
	for ; from < to; from += copySize {
		part := buffer[:min(copySize, to-from)]
		if _, err := file.ReadAt(part, from); err != nil {
			return err
		}
		if _, err := out.Write(part); err != nil {
			return err
		}
	}
	return nil
}

// isTransient reports whether a file that failed to open may well open a moment later, and so is not lost.
func isTransient(err error) bool {
	return errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) || errors.Is(err, syscall.ENOMEM)
}

// A flushingWriter sends each write at once, within writeTimeout.
type flushingWriter struct {
	http.ResponseWriter
	sent   *atomic.Int64
	sentAt time.Time
}

func (r *flushingWriter) Write(p []byte) (int, error) {
	r.sentAt = time.Now()
	control := http.NewResponseController(r.ResponseWriter)
	if err := control.SetWriteDeadline(r.sentAt.Add(writeTimeout)); err != nil {
		return 0, err
	}
	n, err := r.ResponseWriter.Write(p)
	r.sent.Add(int64(n))
	return n, errors.Join(err, control.Flush())
}
