package rpc

import (
	"slices"
	"strings"
	"sync"
	"time"
)

// avoidFor is how long a client avoids an address that it could not reach. Without it, a client that can reach a
// follower but not the leader would try the leader at every other call.
const avoidFor = 10 * time.Second

// A route chooses the address for each call, from what became of earlier ones.
type route struct {
	// given are the addresses in the cluster file.
	given []string

	mu sync.Mutex
	// addresses are the given ones, followed by the other members that the leader last named.
	addresses []string
	next      int
	// faults holds each address's latest fault since the last call that was answered.
	faults     map[string]fault
	avoidUntil map[string]time.Time
}

func newRoute(addresses []string) *route {
	return &route{given: addresses, addresses: addresses, faults: map[string]fault{}, avoidUntil: map[string]time.Time{}}
}

// order returns all addresses, the best first.
func (r *route) order() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Concat(r.addresses[r.next:], r.addresses[:r.next])
}

// failed records a fault. It moves to the next address only from the one in use, so that calls which fail together
// move it once.
func (r *route) failed(address string, f fault) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.faults[address] = f
	if f.kind != unready {
		r.avoidUntil[address] = time.Now().Add(avoidFor)
	}
	if r.addresses[r.next] == address {
		r.next = (r.next + 1) % len(r.addresses)
	}
}

// learn keeps members that the file does not name, for when none that it does name answers. They are never preferred,
// since the file may name a load balancer for good reason.
func (r *route) learn(members []string) {
	if len(members) == 0 {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	inUse := r.addresses[r.next]
	r.addresses = slices.Concat(r.given, slices.DeleteFunc(members, func(m string) bool { return slices.Contains(r.given, m) }))
	r.next = max(slices.Index(r.addresses, inUse), 0)
}

// answered takes the address that a reply gave as the leader's, if any. Calls go there once it is connected, so that
// none waits for a handshake while a follower would serve it.
func (r *route) answered(leader string, connected func(address string) bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	clear(r.faults)
	if i := slices.Index(r.given, leader); i >= 0 && time.Now().After(r.avoidUntil[leader]) && connected(leader) {
		r.next = i
	}
}

// report says what is known to be wrong at each address.
func (r *route) report() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	var parts []string
	for _, address := range r.addresses {
		if f, ok := r.faults[address]; ok {
			parts = append(parts, address+" "+f.description)
		}
	}
	return strings.Join(parts, "; ")
}
