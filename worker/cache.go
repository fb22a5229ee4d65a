package worker

import (
	"context"
	"sync"
)

// A cache holds one value for each key. The zero cache is empty.
type cache[K comparable, V any] struct {
	// entries maps a K to a *cacheEntry[V].
	entries sync.Map
}

type cacheEntry[V any] struct {
	// lock is a channel, so that a killed attempt can stop waiting for it.
	lock  chan struct{}
	value *V
}

// get returns the value of key, and calls fetch if there is none or it is not fresh. Concurrent callers wait for one
// fetch. If that fails or its attempt is killed, the next caller fetches for itself.
func (c *cache[K, V]) get(ctx context.Context, key K, fresh func(*V) bool, fetch func() (*V, error)) (*V, error) {
	stored, _ := c.entries.LoadOrStore(key, &cacheEntry[V]{lock: make(chan struct{}, 1)})
	entry := stored.(*cacheEntry[V])
	select {
	case entry.lock <- struct{}{}:
		defer func() { <-entry.lock }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if entry.value == nil || !fresh(entry.value) {
		value, err := fetch()
		if err != nil {
			return nil, err
		}
		entry.value = value
	}
	return entry.value, nil
}

func (c *cache[K, V]) clear() { c.entries.Clear() }

// immutable is the test of freshness for a value that never changes, since its key is a digest or a revision.
func immutable[V any](*V) bool { return true }
