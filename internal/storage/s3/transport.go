package s3

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"time"
)

// idleTimeout is how long a request may wait with no byte moving.
const idleTimeout = 30 * time.Second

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

func withHeader(ctx context.Context, name, value string) context.Context {
	return withHooks(ctx, hooks{request: func(r *http.Request) error {
		r.Header.Set(name, value)
		return nil
	}})
}

// A transport runs the hooks, and ends a request that has been idle for too long, so that it is made again.
type transport struct {
	http.RoundTripper
	idleTimeout time.Duration
	// answered says that the server has been reached, so that its address is right.
	answered atomic.Bool
}

func (t *transport) RoundTrip(r *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(r.Context())
	timer := time.AfterFunc(t.idleTimeout, func() { cancel(fmt.Errorf("the server was silent for %v", t.idleTimeout)) })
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
		r.Body = sentBody{r.Body, timer, t.idleTimeout}
	}
	reply, err := t.RoundTripper.RoundTrip(r)
	if err != nil {
		cancel(nil)
		return nil, err
	}
	t.answered.Store(true)
	reply.Header.Del("Expires") // Uploaders store any text in it, and minio-go fails unless it is a date.
	if hooks.reply != nil {
		hooks.reply(reply)
	}
	reply.Body = receivedBody{reply.Body, timer, t.idleTimeout, cancel}
	return reply, nil
}

type sentBody struct {
	io.ReadCloser
	timer       *time.Timer
	idleTimeout time.Duration
}

func (b sentBody) Read(p []byte) (int, error) {
	b.timer.Reset(b.idleTimeout)
	return b.ReadCloser.Read(p)
}

// A receivedBody is timed only while it is being read: a slow reader is not the server's fault.
type receivedBody struct {
	io.ReadCloser
	timer       *time.Timer
	idleTimeout time.Duration
	cancel      context.CancelCauseFunc
}

func (b receivedBody) Read(p []byte) (int, error) {
	b.timer.Reset(b.idleTimeout)
	defer b.timer.Stop()
	return b.ReadCloser.Read(p)
}

func (b receivedBody) Close() error {
	defer b.cancel(nil)
	return b.ReadCloser.Close()
}
