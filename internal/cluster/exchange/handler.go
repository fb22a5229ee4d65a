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
	"time"

	"google.golang.org/protobuf/encoding/protodelim"
	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/engine/shuffle"
	"github.com/sheaf-mr/sheaf/internal/model"
)

const (
	// maxAttempts is how many segments one request asks for, and maxRequest has room for the longest names.
	maxAttempts = 10_000
	maxRequest  = 1 << 20
	// copySize is all that a transfer holds in memory at either end, beside the connection's own buffers.
	copySize = 128 << 10
	// flushEvery shows the caller that a slow disk is getting on with many small segments.
	flushEvery = time.Second
	// writeTimeout frees the connection of a caller that has stopped reading.
	writeTimeout = time.Minute
)

// A handler answers requests from a shelf.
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
	to := &flushingWriter{ResponseWriter: w, sent: &h.bytes, sentAt: time.Now()}
	buffer := bufio.NewWriterSize(to, copySize)
	for i, attempt := range request.Attempts {
		err := h.send(buffer, request, attempt)
		request.Skip = 0
		if err != nil || i == len(request.Attempts)-1 || time.Since(to.sentAt) > flushEvery {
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

// send writes one segment, or why it is lost.
func (h *handler) send(to *bufio.Writer, request *model.FetchRequest, attempt string) error {
	head := &model.SegmentHeader{}
	var offset int64
	file, err := h.dir.Open(request.Job, attempt)
	if err == nil {
		defer file.Close()
		offset, head.Length, err = locate(file, request.Partition)
	}
	if isTransient(err) {
		return err
	} else if err != nil {
		head.MissingReason = err.Error()
	}
	if _, err := protodelim.MarshalTo(to, head); err != nil || request.HeadersOnly || request.Skip >= head.Length {
		return err
	}
	_, err = io.CopyN(to, io.NewSectionReader(file, offset+request.Skip, head.Length), head.Length-request.Skip)
	return err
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

// A flushingWriter sends what it is given at once.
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
