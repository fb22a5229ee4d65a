package exchange

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/klauspost/compress/s2"
	"google.golang.org/protobuf/encoding/protodelim"
	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/cluster/rpc"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// maxHeaderSize has room for a MissingReason that includes a path.
const maxHeaderSize = 16 << 10

// A badReply is an error in what a worker answered. Its text is written to follow the worker's address in a message.
type badReply string

func (r badReply) Error() string { return string(r) }

// request makes one HTTP request for the segments that the transfer still lacks, and keeps as much as arrives.
func (t *transfer) request(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(t.readTimeout, func() { cancel(os.ErrDeadlineExceeded) })
	defer watchdog.Stop()

	wanted, expected := t.nextSegments()
	message := &model.FetchRequest{
		ShuffleDir: t.shuffleDir, Job: t.Winners[0].Claim.Job, Partition: t.Partition, Skip: t.received, HeadersOnly: t.failed.Load(),
		OmitEmpty: t.Reducers > 0, Compress: t.compression.choose(expected),
	}
	for _, i := range wanted {
		message.Attempts = append(message.Attempts, t.Winners[i].Claim.Attempt)
	}
	body, err := t.post(ctx, message)
	if err != nil {
		return err
	}
	defer body.Close()
	began, copied := time.Now(), -t.received
	buffers := replyBuffers.Get().(*replyBuffer)
	defer replyBuffers.Put(buffers)
	reply := buffers.read(timeoutReader{body, watchdog, t}, message.Compress)
	for _, i := range wanted {
		if err := t.readHeader(reply, i); err != nil {
			return err
		}
		for !message.HeadersOnly && t.received < t.extents[i].Length {
			if t.failed.Load() {
				return nil // The next request asks only what else is lost.
			}
			if err := t.readSome(reply, buffers.segment[:], t.extents[i]); err != nil {
				return err
			}
		}
		copied += t.received
		t.done++
		t.received = 0
		t.progressAt = time.Now()
	}
	t.compression.record(message.Compress, copied, time.Since(began))
	_, _ = reply.Peek(1) // Only a connection that was read to its end is used again.
	return nil
}

// nextSegments returns those that the next request asks for, and about how many bytes they have.
func (t *transfer) nextSegments() (segments []int, bytes int64) {
	segments = t.segments[t.done:]
	n := 0
	for ; n < min(len(segments), maxAttempts) && bytes < requestSize; n++ {
		bytes += t.Winners[segments[n]].Result.GetSize() / int64(max(t.Reducers, 1))
	}
	return segments[:n], bytes
}

// A replyBuffer is the memory for reading one reply. To allocate it would cost more than a small reply does.
type replyBuffer struct {
	// headers is bypassed by large reads.
	headers      *bufio.Reader
	decompressor *s2.Reader
	segment      [copySize]byte
}

var replyBuffers = sync.Pool{New: func() any {
	return &replyBuffer{headers: bufio.NewReader(nil), decompressor: s2.NewReader(nil, s2.ReaderMaxBlockSize(copySize))}
}}

func (b *replyBuffer) read(body io.Reader, compressed bool) *bufio.Reader {
	if compressed {
		b.decompressor.Reset(body)
		body = b.decompressor
	}
	b.headers.Reset(body)
	return b.headers
}

func (t *transfer) post(ctx context.Context, message *model.FetchRequest) (io.ReadCloser, error) {
	data, err := proto.Marshal(message)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "https://worker"+rpc.FetchProcedure, bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	request.URL.Host = t.address
	// A nil header is not sent, but it lets the transport repeat the request if a kept connection has gone stale.
	request.Header["Idempotency-Key"] = nil
	response, err := t.transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		defer response.Body.Close()
		text, _ := io.ReadAll(io.LimitReader(response.Body, model.MaxMessage))
		return nil, badReply(fmt.Sprintf("refuses the request (%s)", bytes.TrimSpace(text)))
	}
	return response.Body, nil
}

// readHeader reserves room for a segment, or records that it is lost. Either way, the length of its extent is then that
// of the segment in the reply.
func (t *transfer) readHeader(reply *bufio.Reader, i int) error {
	var header model.SegmentHeader
	err := protodelim.UnmarshalOptions{MaxSize: maxHeaderSize}.UnmarshalFrom(reply, &header)
	switch {
	case err != nil:
		return err
	case header.MissingReason != "":
		t.lossReasons[i] = fmt.Sprintf("the worker at %s says: %s", t.address, header.MissingReason)
		t.extents[i] = Extent{}
		t.fail()
	case header.Length < 0 || header.Length > t.Winners[i].Result.GetSize() || t.received > 0 && header.Length != t.extents[i].Length:
		return badReply(fmt.Sprintf("offers a segment of %d bytes, which is not that file's", header.Length))
	case header.Length != t.extents[i].Length:
		t.extents[i] = Extent{Offset: t.Into.Reserve(header.Length), Length: header.Length}
	}
	return nil
}

// readSome copies the next bytes of a segment. It keeps those that came before an error.
func (t *transfer) readSome(reply io.Reader, buffer []byte, extent Extent) error {
	n, err := io.ReadFull(reply, buffer[:min(int64(len(buffer)), extent.Length-t.received)])
	if n > 0 {
		if _, err := t.Into.WriteAt(buffer[:n], extent.Offset+t.received); err != nil {
			return localError{err}
		}
		t.received += int64(n)
		t.progressAt = time.Now()
	}
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

// A timeoutReader cancels the request if one read takes longer than readTimeout. The time between reads does not count.
type timeoutReader struct {
	body     io.Reader
	watchdog *time.Timer
	transfer *transfer
}

func (w timeoutReader) Read(p []byte) (int, error) {
	w.watchdog.Reset(w.transfer.readTimeout)
	defer w.watchdog.Stop()
	defer w.transfer.OnProgress()
	return w.body.Read(p)
}
