// Package s3 makes single requests of an object store, and repeats those that fail for a passing reason.
// It names objects by URL, and knows nothing of jobs.
package s3

import (
	"context"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// atOnce hides the round trips of many small requests.
const atOnce = 32

// A Client is safe for concurrent use.
type Client struct {
	endpoint    *url.URL
	region      string
	transport   http.RoundTripper
	credentials *credentialCache
	// answered says that the server has been reached, so that its address is right.
	answered *atomic.Bool
	// regions holds the region of each bucket that lies in another, and cores a *minio.Core for each route.
	regions, cores *sync.Map
	// probed holds the buckets that have passed Probe, and fences the Fence of each that has been tried.
	probed, fences *sync.Map

	patience      time.Duration
	pageSize      int
	firstPartSize int64
	before        func(op, url string)
	sleep         func(time.Duration)
}

// New makes no request.
func New(s Settings) (*Client, error) {
	endpoint, err := parseEndpoint(s.Endpoint)
	if err != nil {
		return nil, err
	}
	answered := new(atomic.Bool)
	return &Client{
		endpoint: endpoint, region: s.Region, transport: watchful{s.Transport, longestSilence, answered},
		credentials: &credentialCache{provider: s.Credentials}, answered: answered,
		regions: new(sync.Map), cores: new(sync.Map), probed: new(sync.Map), fences: new(sync.Map),
		patience: time.Minute, pageSize: 1000, firstPartSize: firstPartSize,
	}, nil
}

// WithSleep returns a client that calls sleep instead of waiting, so that a test can move the server's clock.
func (c *Client) WithSleep(sleep func(time.Duration)) *Client {
	changed := *c
	changed.sleep = sleep
	return &changed
}

// Stepped returns a client that does one thing at a time, and calls before ahead of each, so that a test can stop it there.
func (c *Client) Stepped(before func(op, url string)) *Client {
	stepped := *c
	stepped.before = before
	return &stepped
}

// Each calls do for many items at once, and stops at the first error.
func Each[T any](ctx context.Context, c *Client, items []T, do func(ctx context.Context, i int, item T) error) error {
	if c.before != nil {
		for i, item := range items {
			if err := do(ctx, i, item); err != nil {
				return err
			}
		}
		return nil
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for i, item := range items {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return do(ctx, i, item)
		})
	}
	return group.Wait()
}
