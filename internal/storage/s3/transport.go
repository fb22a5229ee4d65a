package s3

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"time"
)

// longestSilence is how long a request may wait with no byte moving.
const longestSilence = 30 * time.Second

// hooks do to a request and its reply what minio-go has no option for. Either may be nil.
type hooks struct {
	// request may change a request that has been signed.
	request func(*http.Request) error
	reply   func(*http.Response)
}

type hooksKey struct{}

func withHooks(ctx context.Context, h hooks) context.Context {
	return context.WithValue(ctx, hooksKey{}, h)
}

// A watchful transport ends a request that has fallen silent, so that it is made again.
type watchful struct {
	http.RoundTripper
	silence  time.Duration
	answered *atomic.Bool
}

func (w watchful) RoundTrip(r *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(r.Context())
	timer := time.AfterFunc(w.silence, func() { cancel(fmt.Errorf("the server was silent for %v", w.silence)) })
	defer timer.Stop()
	r = r.Clone(ctx)
	hooks, _ := ctx.Value(hooksKey{}).(hooks)
	if hooks.request != nil {
		if err := hooks.request(r); err != nil {
			cancel(nil)
			return nil, err
		}
	}
	if r.Body != nil {
		r.Body = sentBody{r.Body, timer, w.silence}
	}
	reply, err := w.RoundTripper.RoundTrip(r)
	if err != nil {
		cancel(nil)
		return nil, err
	}
	w.answered.Store(true)
	reply.Header.Del("Expires") // Uploaders store any text in it, and minio-go fails unless it is a date.
	if hooks.reply != nil {
		hooks.reply(reply)
	}
	reply.Body = receivedBody{reply.Body, timer, w.silence, cancel}
	return reply, nil
}

type sentBody struct {
	io.ReadCloser
	timer   *time.Timer
	silence time.Duration
}

func (b sentBody) Read(p []byte) (int, error) {
	b.timer.Reset(b.silence)
	return b.ReadCloser.Read(p)
}

// A receivedBody is timed only while it is being read: a slow reader is not the server's fault.
type receivedBody struct {
	io.ReadCloser
	timer   *time.Timer
	silence time.Duration
	cancel  context.CancelCauseFunc
}

func (b receivedBody) Read(p []byte) (int, error) {
	b.timer.Reset(b.silence)
	defer b.timer.Stop()
	return b.ReadCloser.Read(p)
}

func (b receivedBody) Close() error {
	defer b.cancel(nil)
	return b.ReadCloser.Close()
}
