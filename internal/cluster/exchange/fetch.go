package exchange

import (
	"context"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sheaf-mr/sheaf/internal/cluster/pki"
	"github.com/sheaf-mr/sheaf/internal/model"
)

const (
	// maxParallelTransfers is how many workers one fetch reads from at a time.
	maxParallelTransfers = 8
	// maxIdle bounds the descriptors that are kept for later fetches.
	maxIdle = 64
	// readTimeout is how long a request may bring nothing before it is made again.
	readTimeout = 5 * time.Second
	// unreachableTimeout is how long a worker that has a lease may bring nothing. Once it has run out, that worker gets a single
	// request from each fetch, for as long as grudge or until it answers.
	unreachableTimeout = 15 * time.Second
	unreachableMemory  = time.Minute
)

// A Fetcher reads workers' shuffle files. It is safe for concurrent use.
type Fetcher struct {
	transport                       *http.Transport
	readTimeout, unreachableTimeout time.Duration
	// unreachableAt holds a time.Time for each address.
	unreachableAt sync.Map
}

// NewFetcher takes the credentials of a worker, a client or an admin.
func NewFetcher(credentials *pki.Credentials) *Fetcher {
	return &Fetcher{readTimeout: readTimeout, unreachableTimeout: unreachableTimeout, transport: &http.Transport{
		TLSClientConfig: credentials.ClientTLS(pki.Worker), DisableCompression: true,
		// A dial goes on without its request, for the next one's sake.
		DialContext: (&net.Dialer{Timeout: readTimeout}).DialContext, TLSHandshakeTimeout: unreachableTimeout,
		MaxIdleConns: maxIdle, MaxIdleConnsPerHost: maxIdle, IdleConnTimeout: 30 * time.Second,
	}}
}

// Close hangs up the connections that are idle.
func (f *Fetcher) Close() { f.transport.CloseIdleConnections() }

// An Request asks for one partition of some winners' files.
type Request struct {
	Spec *model.Spec
	// Winners are of one job, and each has a location.
	Winners   []*model.Outcome
	Partition int32
	// Into takes the segments as they come, in no order, so that no worker's reply waits for another's.
	Into io.WriterAt
	// LookUpAddress asks a leader for a holder's address, which is "" if it has no lease. While that fails, a fetch keeps trying.
	LookUpAddress func(ctx context.Context, holder string) (address string, err error)
	// OnProgress, which may be called from any goroutine, is a sign that the fetch is not stuck.
	OnProgress func()
}

// An Extent is where a segment lies in Order.Into. Its checksums have yet to be checked, by whoever reads it.
type Extent struct{ Offset, Length int64 }

// A fetch is an order being carried out.
type fetch struct {
	*Fetcher
	Request
	extents []Extent
	// losses says why each winner's file is gone, if it is.
	losses []string
	// end is how much of Into has been given out.
	end atomic.Int64
	// failed says that something is lost, and all that is left to learn is what else. doom sets it.
	failed atomic.Bool
	fail   func()
}

// Fetch returns an extent for each winner. If any cannot be had, the error is a *model.Problem that names all it knows of.
func (f *Fetcher) Fetch(ctx context.Context, order Request) ([]Extent, error) {
	x := &fetch{Fetcher: f, Request: order, extents: make([]Extent, len(order.Winners)), losses: make([]string, len(order.Winners))}
	asking, stopAsking := context.WithCancel(ctx)
	defer stopAsking()
	x.fail = sync.OnceFunc(func() {
		x.failed.Store(true)
		time.AfterFunc(f.readTimeout*3/2, stopAsking) // Time enough to see that another worker has gone too.
	})
	transfers := x.splitByShuffleDir()
	group, asking := errgroup.WithContext(asking)
	group.SetLimit(maxParallelTransfers)
	// Or else every reducer would begin with the same workers.
	for _, i := range rand.Perm(len(transfers)) {
		group.Go(func() error { return transfers[i].run(asking) })
	}
	switch err := group.Wait(); {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil:
		return nil, err
	case x.failed.Load():
		return nil, x.fetchFailure(transfers)
	}
	return x.extents, nil
}

func (x *fetch) splitByShuffleDir() (transfers []*transfer) {
	of := map[string]*transfer{}
	for i, winner := range x.Winners {
		at := winner.Location
		if of[at.ShuffleDir] == nil {
			of[at.ShuffleDir] = &transfer{fetch: x, shuffleDir: at.ShuffleDir, address: at.Address}
			transfers = append(transfers, of[at.ShuffleDir])
		}
		of[at.ShuffleDir].segments = append(of[at.ShuffleDir].segments, i)
	}
	return transfers
}

// fetchFailure puts files that are gone for certain before workers that cannot be reached.
func (x *fetch) fetchFailure(transfers []*transfer) *model.Problem {
	name := func(i int) string { return x.Spec.TaskName(x.Winners[i].Claim.Stage, x.Winners[i].Claim.Task) }
	if first := slices.IndexFunc(x.losses, func(loss string) bool { return loss != "" }); first >= 0 {
		problem := model.Problemf(model.Problem_CLASS_INPUT_LOST, "the output of %s is lost: %s", name(first), x.losses[first])
		for i, loss := range x.losses {
			if loss != "" {
				problem.AddLostSource(x.Winners[i].Claim)
			}
		}
		return problem
	}
	var unreachable []*transfer
	reached := 0
	for _, t := range transfers {
		if t.unreachable != "" {
			unreachable = append(unreachable, t)
		} else if t.done == len(t.segments) {
			reached++
		}
	}
	first := unreachable[0]
	problem := model.Problemf(model.Problem_CLASS_INPUT_LOST,
		"cannot fetch the output of %s: its worker is alive, but %s %s; check that worker's --advertise and the firewall, "+
			"or use --shuffle shared", name(first.segments[0]), first.address, first.unreachable)
	problem.Unreachable = true
	if len(unreachable) > max(reached, 1) {
		problem.Class = model.Problem_CLASS_UNFIT // The fault is more likely at this end.
		return problem
	}
	for _, t := range unreachable {
		for _, i := range t.segments {
			problem.AddLostSource(x.Winners[i].Claim)
		}
	}
	return problem
}
