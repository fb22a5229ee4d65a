// Package s3 is Sheaf's client for S3 and the servers that imitate it. It names objects by URL, retries the requests
// that fail for a transient reason, and hides the ways in which servers differ. It knows nothing of jobs.
package s3

import (
	"context"
	"fmt"
	"net/url"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

// A Client is safe for concurrent use.
type Client struct {
	settings    Settings
	endpoint    *url.URL
	transport   *transport
	credentials *credentialCache
	// regions holds the region of each bucket that lies outside the configured one, and cores a *minio.Core for each route.
	regions, cores sync.Map
	// probed holds the buckets that have passed Probe, and fences the Fence of each bucket that is known.
	probed, fences sync.Map

	// retryFor is how long a request may keep failing before the client gives up.
	retryFor      time.Duration
	pageSize      int
	firstPartSize int64
	copyPartSize  int64
}

// New makes no request.
func New(s Settings) (*Client, error) {
	endpoint, err := parseEndpoint(s.Endpoint)
	if err != nil {
		return nil, err
	}
	return &Client{
		settings:      s,
		endpoint:      endpoint,
		transport:     &transport{RoundTripper: s.Transport, idleTimeout: idleTimeout},
		credentials:   &credentialCache{provider: s.Credentials},
		retryFor:      time.Minute,
		pageSize:      1000,
		firstPartSize: firstPartSize,
		copyPartSize:  copyPartSize,
	}, nil
}

var sharedClient = sync.OnceValues(func() (*Client, error) {
	settings, err := loadSettings(context.Background())
	if err != nil {
		return nil, err
	}
	return New(settings)
})

// SharedClient returns the process's one client, whose settings come from the environment. url is only for the error.
func SharedClient(url string) (*Client, error) {
	client, err := sharedClient()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", url, err)
	}
	return client, nil
}

// Each calls do for as many items at once as the client's settings allow, and stops at the first error.
func Each[T any](ctx context.Context, c *Client, items []T, do func(context.Context, T) error) error {
	_, err := Map(ctx, c, items, func(ctx context.Context, item T) (struct{}, error) { return struct{}{}, do(ctx, item) })
	return err
}

// Map is Each for calls that return a value. After an error too, it returns whatever the calls have returned.
func Map[T, R any](ctx context.Context, c *Client, items []T, do func(context.Context, T) (R, error)) ([]R, error) {
	results := make([]R, len(items))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(c.settings.Concurrency)
	for i, item := range items {
		group.Go(func() (err error) {
			if err := ctx.Err(); err != nil {
				return err
			}
			results[i], err = do(ctx, item)
			return err
		})
	}
	err := group.Wait()
	return results, err
}

// BestEffort returns a context for requests that only remove what a later clean-up would remove anyway. It outlasts
// ctx, but ends within seconds.
func BestEffort(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
}
