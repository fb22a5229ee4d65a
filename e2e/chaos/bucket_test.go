//go:build linux

package chaos

import (
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sheaf-mr/sheaf/internal/testing/s3test"
)

// bucketHost is no victim of the network's faults: it has its own.
const bucketHost = "s3"

// A bucket holds the input or the output of some of a run's jobs, under the same names as the sandbox.
type bucket struct {
	*s3test.Server
	// watches holds a *bucketWatch for each output.
	watches sync.Map
	// hurry ends slowJoins.
	hurry func() int
}

func (r *run) serveBucket() *bucket {
	b := &bucket{}
	if r.network == nil {
		b.Server = s3test.New(r.t)
	} else {
		host := r.network.Host(bucketHost)
		var listener net.Listener
		r.must(host.Do(func() (err error) {
			listener, err = net.Listen("tcp", host.IP+":9000")
			return err
		}))
		b.Server = s3test.Serve(r.t, listener)
	}
	b.Watch(func(key string, size int64) {
		names := strings.SplitN(key, "/", 3) // An output is out/JOB.
		if w, ok := b.watches.Load(names[0] + "/" + names[1]); ok && !strings.HasPrefix(names[2], jobsDir) && !strings.HasPrefix(names[2], keptDir) {
			w.(*bucketWatch).note(names[2], size)
		}
	})
	b.hurry = b.slowJoins()
	return b
}

// slowJoins keeps the tasks of joins in flight, by delaying their reads. They run no command that could linger.
func (b *bucket) slowJoins() (hurry func() int) {
	delay := func(w http.ResponseWriter, r *http.Request, storage http.Handler) {
		time.Sleep(400 * time.Millisecond)
		storage.ServeHTTP(w, r)
	}
	return b.Inject(delay, func(r *http.Request) bool { return r.Method == http.MethodGet && readByJoins.MatchString(r.URL.Path) })
}

// readByJoins matches the tables of the jobs on rows, and what their first stages have stored.
var readByJoins = regexp.MustCompile(`/in/rows-|/out/rows-.*/shuffle/[01]\.`)

// A place is the sandbox or the bucket.
type place interface {
	Write(name, text string)
	// Parts fails unless an output is finished and holds nothing else, be it an unfinished upload.
	Parts(output string) []string
	// Contents returns the text of every file below a name that ends with a slash.
	Contents(dir string) map[string]string
	// locate returns the name under which Sheaf stores it.
	locate(name string) string
	// peek stops at the first part that is missing.
	peek(output, suffix string) []string
	watch(output string) watcher
}

type watcher interface {
	news() (arrived, changed bool, err error)
}

func (b *bucket) locate(name string) string { return b.URL(name) }

func (b *bucket) peek(output, suffix string) (parts []string) {
	for {
		text, exists := b.Read(output + "/" + partName(len(parts)) + suffix)
		if !exists {
			return parts
		}
		parts = append(parts, text)
	}
}

func (b *bucket) watch(output string) watcher {
	w := &bucketWatch{}
	_, w.stands = b.Read(output + "/" + success)
	b.watches.Store(output, w)
	return w
}

// A bucketWatch is a watch that gets every change from the server.
type bucketWatch struct {
	mu                       sync.Mutex
	stands, arrived, changed bool
	err                      error
}

func (w *bucketWatch) note(name string, size int64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if name == success {
		// One that is not empty is about to be deleted, and stands until then.
		w.stands, w.arrived, w.changed = size >= 0, size == 0, true
	} else if w.stands {
		w.err = fmt.Errorf("%s changed beside it", name)
	}
}

func (w *bucketWatch) news() (arrived, changed bool, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	arrived, changed, w.arrived, w.changed = w.arrived, w.changed, false, false
	return arrived, changed, w.err
}

func workOnS3(b *blow) {
	b.tasks = b.r.inFlight(func(t task) bool { return t.job.place == place(b.r.bucket) })
}

// spoilRequests has some share of the bucket's requests, from a third to all, meet one of these faults.
func spoilRequests(kinds ...s3test.Fault) func(*blow) {
	return func(b *blow) {
		for _, kind := range kinds {
			share, rng := (1+2*b.rng.Float64())/3, rand.New(rand.NewPCG(b.rng.Uint64(), 0))
			heal := b.r.bucket.Inject(kind, func(*http.Request) bool { return rng.Float64() < share })
			b.heal(func() { b.felt = heal() > 0 || b.felt })
		}
	}
}

// mapOutputOnS3 is mapOutput for a job that keeps it in the bucket.
func mapOutputOnS3(b *blow) {
	for _, t := range b.r.inFlight(func(t task) bool { return strings.HasPrefix(t.name, "map/") && t.job.place == place(b.r.bucket) }) {
		marker := t.job.output + "/_sheaf/"
		names := slices.DeleteFunc(b.r.bucket.List(marker), func(name string) bool { return !strings.Contains(name, "/shuffle/") })
		for _, name := range oneOf(b, names) {
			b.file, b.tasks = marker+name, []task{t}
			return
		}
	}
}

func deleteObject(b *blow) { b.r.bucket.Remove(b.file) }
