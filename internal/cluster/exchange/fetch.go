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
	// maxIdle is how many connections are kept open for later fetches.
	maxIdle = 64
	// readTimeout is how long a request may receive nothing before it is made again.
	readTimeout = 5 * time.Second
	// unreachableTimeout is how long a worker that has a lease may send nothing before it counts as unreachable. For
	// unreachableMemory after that, or until it answers, each fetch gives up on it after a single request.
	unreachableTimeout = 15 * time.Second
	unreachableMemory  = time.Minute
)

// A Fetcher reads workers' shuffle files. It is safe for concurrent use.
type Fetcher struct {
	transport                       *http.Transport
	readTimeout, unreachableTimeout time.Duration
	// unreachableAt maps an address to the time.Time at which it was last found unreachable.
	unreachableAt sync.Map
	compression   compressionJudge
}

// NewFetcher takes the credentials of a worker, a client or an admin.
func NewFetcher(credentials *pki.Credentials) *Fetcher {
	return &Fetcher{readTimeout: readTimeout, unreachableTimeout: unreachableTimeout, transport: &http.Transport{
		TLSClientConfig: credentials.ClientTLS(pki.Worker), DisableCompression: true,
		// A dial is not cancelled with its request, so a slow handshake can still serve the next one.
		DialContext: (&net.Dialer{Timeout: readTimeout}).DialContext, TLSHandshakeTimeout: unreachableTimeout,
		MaxIdleConns: maxIdle, MaxIdleConnsPerHost: maxIdle, IdleConnTimeout: 30 * time.Second,
	}}
}

// Close hangs up the connections that are idle.
func (f *Fetcher) Close() { f.transport.CloseIdleConnections() }

// A Request asks for one partition of some winners' files.
type Request struct {
	Spec *model.Spec
	// Winners are of one job, and each has a location.
	Winners   []*model.Outcome
	Partition int32
	// Reducers is set if the files are those of maps that sorted for so many. A segment without records then has no length.
	Reducers int32
	// Into receives the segments in the order in which they arrive, so that no worker's reply waits for another's.
	Into Destination
	// LookUpAddress asks the leader where a shuffle directory is served now. It returns "" if no worker with a lease
	// serves it. While it fails, the fetch keeps trying.
	LookUpAddress func(ctx context.Context, shuffleDir string) (address string, err error)
	// OnProgress is called, from any goroutine, whenever the fetch shows that it is not stuck.
	OnProgress func()
}

// A Destination takes segments, from any goroutine.
type Destination interface {
	// Reserve returns the offset at which to write so many bytes.
	Reserve(length int64) int64
	io.WriterAt
}

// An Extent is where a segment lies in Request.Into. Whoever reads it must verify its checksums.
type Extent struct{ Offset, Length int64 }

// A fetch is the state of one call of Fetch, which its transfers share.
type fetch struct {
	*Fetcher
	Request
	extents []Extent
	// lossReasons says for each winner why its file is lost, or is "".
	lossReasons []string
	// failed says that some segment cannot be had. From then on the transfers ask only for headers, to find out what
	// else is lost. fail sets it.
	failed atomic.Bool
	fail   func()
}

// Fetch returns an extent for each winner. If any segment cannot be fetched, the error is a *model.Problem that names
// every lost file that was found.
func (f *Fetcher) Fetch(ctx context.Context, request Request) ([]Extent, error) {
	count := len(request.Winners)
	state := &fetch{Fetcher: f, Request: request, extents: make([]Extent, count), lossReasons: make([]string, count)}
	transferCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	state.fail = sync.OnceFunc(func() {
		state.failed.Store(true)
		time.AfterFunc(f.readTimeout*3/2, cancel) // That is long enough to notice that another worker has gone too.
	})
	transfers := state.splitByShuffleDir()
	group, transferCtx := errgroup.WithContext(transferCtx)
	group.SetLimit(maxParallelTransfers)
	// The order is random, or every reducer would begin with the same workers.
	for _, i := range rand.Perm(len(transfers)) {
		group.Go(func() error { return transfers[i].run(transferCtx) })
	}
	err := group.Wait()
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil:
		return nil, err
	case state.failed.Load():
		return nil, state.fetchFailure(transfers)
	}
	return state.extents, nil
}

func (f *fetch) splitByShuffleDir() (transfers []*transfer) {
	byDir := map[string]*transfer{}
	for i, winner := range f.Winners {
		location := winner.Location
		t := byDir[location.ShuffleDir]
		if t == nil {
			t = &transfer{fetch: f, shuffleDir: location.ShuffleDir, address: location.Address}
			byDir[location.ShuffleDir] = t
			transfers = append(transfers, t)
		}
		t.segments = append(t.segments, i)
	}
	return transfers
}

// fetchFailure describes why the fetch failed. If some files are lost for certain it reports those, and otherwise the
// workers that could not be reached.
func (f *fetch) fetchFailure(transfers []*transfer) *model.Problem {
	name := func(i int) string { return f.Spec.TaskName(f.Winners[i].Claim.Stage, f.Winners[i].Claim.Task) }
	if first := slices.IndexFunc(f.lossReasons, func(loss string) bool { return loss != "" }); first >= 0 {
		problem := model.Problemf(model.Problem_CLASS_INPUT_LOST, "the output of %s is lost: %s", name(first), f.lossReasons[first])
		for i, loss := range f.lossReasons {
			if loss != "" {
				problem.AddLostSource(f.Winners[i].Claim)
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
		problem.Class = model.Problem_CLASS_UNFIT // With so many unreachable, the fault is more likely this worker's.
		return problem
	}
	for _, t := range unreachable {
		for _, i := range t.segments {
			problem.AddLostSource(f.Winners[i].Claim)
		}
	}
	return problem
}
