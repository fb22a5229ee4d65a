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
	"time"

	"google.golang.org/protobuf/encoding/protodelim"
	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/cluster/rpc"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// maxHeaderSize has room for a loss that names a path.
const maxHeaderSize = 16 << 10

// A badReply is an answer that is of no use, in words that go on from the worker's address.
type badReply string

func (r badReply) Error() string { return string(r) }

// request asks for what the transfer still lacks, and takes as much as comes.
func (t *transfer) request(ctx context.Context) error {
	ctx, hangUp := context.WithCancelCause(ctx)
	defer hangUp(nil)
	watchdog := time.AfterFunc(t.readTimeout, func() { hangUp(os.ErrDeadlineExceeded) })
	defer watchdog.Stop()

	wanted := t.segments[t.done:min(t.done+maxAttempts, len(t.segments))]
	ask := &model.FetchRequest{
		ShuffleDir: t.shuffleDir, Job: t.Winners[0].Claim.Job, Partition: t.Partition, Skip: t.received, HeadersOnly: t.failed.Load(),
	}
	for _, i := range wanted {
		ask.Attempts = append(ask.Attempts, t.Winners[i].Claim.Attempt)
	}
	body, err := t.post(ctx, ask)
	if err != nil {
		return err
	}
	defer body.Close()
	// Reads as large as a bufio.Reader's buffer pass it by.
	reply := bufio.NewReader(timeoutReader{body, watchdog, t})
	buffer := make([]byte, copySize)
	for _, i := range wanted {
		if err := t.readHeader(reply, i); err != nil {
			return err
		}
		for !ask.HeadersOnly && t.received < t.extents[i].Length {
			if t.failed.Load() {
				return nil // The next request asks only what else is lost.
			}
			if err := t.readSome(reply, buffer, t.extents[i]); err != nil {
				return err
			}
		}
		t.done, t.received, t.progressAt = t.done+1, 0, time.Now()
	}
	_, _ = reply.Peek(1) // Only a connection that was read to its end is used again.
	return nil
}

func (t *transfer) post(ctx context.Context, ask *model.FetchRequest) (io.ReadCloser, error) {
	data, err := proto.Marshal(ask)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "https://worker"+rpc.FetchProcedure, bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	request.URL.Host = t.address
	request.Header["Idempotency-Key"] = nil // It is not sent, and lets the transport replace a connection that has gone stale.
	response, err := t.transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		defer response.Body.Close()
		said, _ := io.ReadAll(io.LimitReader(response.Body, model.MaxMessage))
		return nil, badReply(fmt.Sprintf("refuses the request (%s)", bytes.TrimSpace(said)))
	}
	return response.Body, nil
}

// readHeader finds room for a segment, or notes its loss. Either way its extent is then as long as what will come.
func (t *transfer) readHeader(reply *bufio.Reader, i int) error {
	var head model.SegmentHeader
	switch err := (protodelim.UnmarshalOptions{MaxSize: maxHeaderSize}).UnmarshalFrom(reply, &head); {
	case err != nil:
		return err
	case head.MissingReason != "":
		t.losses[i], t.extents[i] = fmt.Sprintf("the worker at %s says: %s", t.address, head.MissingReason), Extent{}
		t.fail()
	case head.Length <= 0 || head.Length > t.Winners[i].Result.GetSize() || t.received > 0 && head.Length != t.extents[i].Length:
		return badReply(fmt.Sprintf("offers a segment of %d bytes, which is not that file's", head.Length))
	case head.Length != t.extents[i].Length:
		t.extents[i] = Extent{t.end.Add(head.Length) - head.Length, head.Length}
	}
	return nil
}

// readSome keeps whatever came before an error.
func (t *transfer) readSome(reply io.Reader, buffer []byte, extent Extent) error {
	n, err := io.ReadFull(reply, buffer[:min(int64(len(buffer)), extent.Length-t.received)])
	if n > 0 {
		if _, err := t.Into.WriteAt(buffer[:n], extent.Offset+t.received); err != nil {
			return localError{err}
		}
		t.received, t.progressAt = t.received+int64(n), time.Now()
	}
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

// A timeoutReader reply has a time limit on each read, and none on what happens between them.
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
