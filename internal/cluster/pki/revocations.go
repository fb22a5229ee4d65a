package pki

import (
	"fmt"
	"maps"
	"sync"
)

// Revocations is one process's list of revoked certificates. It maps a name to a time in Unix nanoseconds, and that
// name's earlier certificates are revoked. It only grows, so updates may come late, twice or out of order. The zero
// value is an empty list.
type Revocations struct {
	mu sync.Mutex
	// before is replaced, and never changed.
	before   map[string]int64
	digest   uint64
	changed  chan struct{}
	watchers map[*watcher]bool
}

type watcher struct {
	Identity
	end func()
}

// Merge adds to the list, and calls the OnRevoke functions of the certificates that are now on it.
func (r *Revocations) Merge(before map[string]int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	merged := map[string]int64{}
	maps.Copy(merged, r.before)
	for name, at := range before {
		merged[name] = max(merged[name], at)
	}
	if maps.Equal(merged, r.before) {
		return
	}
	r.before = merged
	r.digest = Digest(merged)
	if r.changed != nil {
		close(r.changed)
		r.changed = nil
	}
	for w := range r.watchers {
		if r.check(w.Identity) != nil {
			w.end()
			delete(r.watchers, w)
		}
	}
}

// List returns the list, which must not be changed, its Digest, and a channel that is closed when it grows.
func (r *Revocations) List() (before map[string]int64, digest uint64, changed <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.changed == nil {
		r.changed = make(chan struct{})
	}
	return r.before, r.digest, r.changed
}

// Digest tells one list from another. That of the empty list is 0.
func Digest(before map[string]int64) (digest uint64) {
	for _, at := range before {
		digest += uint64(at)
	}
	return digest
}

// Check refuses a certificate that is on the list.
func (r *Revocations) Check(id Identity) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.check(id)
}

// OnRevoke refuses a certificate that is on the list. If the certificate is revoked later, and before release is
// called, it calls end, which must not block.
func (r *Revocations) OnRevoke(id Identity, end func()) (release func(), err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.check(id); err != nil {
		return nil, err
	}
	if r.watchers == nil {
		r.watchers = map[*watcher]bool{}
	}
	w := &watcher{id, end}
	r.watchers[w] = true
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.watchers, w)
	}, nil
}

func (r *Revocations) check(id Identity) error {
	if id.Issued < r.before[id.Name] {
		return fmt.Errorf("the certificate of %s has been revoked; get a new file from the cluster's admin", id.Name)
	}
	return nil
}
