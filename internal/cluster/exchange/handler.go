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
	"sync/atomic"
	"syscall"
	"time"

	"google.golang.org/protobuf/encoding/protodelim"
	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/engine/shuffle"
	"github.com/sheaf-mr/sheaf/internal/model"
)

const (
	// maxAttempts is how many segments one request may ask for. maxRequest has room for that many of the longest names.
	maxAttempts = 10_000
	maxRequest  = 1 << 20
	// copySize is all that a transfer holds in memory at either end, beside the connection's own buffers.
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
	buffer := bufio.NewWriterSize(out, copySize)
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
func (h *handler) send(out *bufio.Writer, request *model.FetchRequest, attempt string) error {
	header := &model.SegmentHeader{}
	var offset int64
	file, err := h.dir.Open(request.Job, attempt)
	if err == nil {
		defer file.Close()
		offset, header.Length, err = locate(file, request.Partition)
	}
	if isTransient(err) {
		return err
	}
	if err != nil {
		header.MissingReason = err.Error()
	}
	_, err = protodelim.MarshalTo(out, header)
	if err != nil || request.HeadersOnly || request.Skip >= header.Length {
		return err
	}
	_, err = io.CopyN(out, io.NewSectionReader(file, offset+request.Skip, header.Length), header.Length-request.Skip)
	return err
}

// isTransient reports whether a file that failed to open may well open a moment later, and so is not lost.
func isTransient(err error) bool {
	return errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) || errors.Is(err, syscall.ENOMEM)
}

func locate(file *os.File, partition int32) (offset, length int64, err error) {
	info, err := file.Stat()
	if err == nil {
		offset, length, err = shuffle.Locate(file, info.Size(), int(partition))
	}
	if err != nil {
		return 0, 0, fmt.Errorf("%s: %w", file.Name(), err)
	}
	return offset, length, nil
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
