package worker

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/sheaf-mr/sheaf/internal/child"
)

// maxIdle is how long an idle child is kept: long enough to serve the next stage, but it holds memory meanwhile.
const maxIdle = 3 * time.Second

// A programID names one step of one revision of a job. A child serves only one, since another may have a different
// binary, and must not see this one's state.
type programID struct{ revision, step int32 }

// A process is a child in the pool.
type process struct {
	*child.Process
	job     *jobCache
	program programID
	// home holds the child's spills and its attempts' directories, and is removed when the child ends.
	home      string
	workDir   workDir
	outputDir workDir
	idleSince time.Time
}

// A childPool reuses child processes, since starting one costs more than a short task. It has at most one for each of
// the worker's slots, apart from those that are stuck.
type childPool struct {
	mu sync.Mutex
	// changed is signalled when a process becomes idle or is gone.
	changed   sync.Cond
	freeSlots int
	// idle starts with the process that has been idle longest.
	idle []*process
}

func newChildPool(slots int) *childPool {
	c := &childPool{freeSlots: slots}
	c.changed.L = &c.mu
	return c
}

// take returns a process for one attempt, which must pass it to putBack or drop.
func (c *childPool) take(j *jobCache, program programID, argv func() ([]string, error)) (*process, error) {
	p := c.reserve(j, program)
	if p != nil {
		if p.job == j && p.program == program && p.Alive() {
			return p, nil
		}
		p.close()
	}
	p = &process{job: j, program: program}
	if err := p.start(argv); err != nil {
		c.releaseSlot()
		return nil, err
	}
	return p, nil
}

// reserve takes a slot. It prefers one with an idle process that runs this program, then an empty one, for which it
// returns nil, and then one with any idle process.
func (c *childPool) reserve(j *jobCache, program programID) *process {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.freeSlots <= 0 && len(c.idle) == 0 {
		c.changed.Wait() // No more attempts run than there are slots, so some process is about to end.
	}
	i := slices.IndexFunc(c.idle, func(p *process) bool { return p.job == j && p.program == program })
	if i < 0 && c.freeSlots > 0 {
		c.freeSlots--
		return nil
	}
	i = max(i, 0)
	p := c.idle[i]
	c.idle = slices.Delete(c.idle, i, i+1)
	return p
}

// putBack keeps a process for a later attempt, unless its directories cannot be emptied.
func (c *childPool) putBack(p *process) {
	if err := errors.Join(p.workDir.reset(), p.outputDir.reset()); err != nil {
		c.drop(p)
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	p.idleSince = time.Now()
	c.idle = append(c.idle, p)
	c.changed.Signal()
}

func (c *childPool) drop(p *process) {
	p.close()
	c.releaseSlot()
}

func (c *childPool) releaseSlot() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.freeSlots++
	c.changed.Signal()
}

// addSlotUntil adds a slot until a stuck attempt, which may still hold one, has ended.
func (c *childPool) addSlotUntil(until <-chan struct{}) {
	c.releaseSlot()
	go func() {
		<-until
		c.mu.Lock()
		defer c.mu.Unlock()
		c.freeSlots--
	}()
}

// closeIdle ends the idle processes that match.
func (c *childPool) closeIdle(match func(*process) bool) {
	var all sync.WaitGroup
	var kept []*process
	c.mu.Lock()
	for _, p := range c.idle {
		if match(p) {
			all.Go(func() { c.drop(p) })
		} else {
			kept = append(kept, p)
		}
	}
	c.idle = kept
	c.mu.Unlock()
	all.Wait()
}

func anyProcess(*process) bool { return true }

func (c *childPool) closeExpired() {
	c.closeIdle(func(p *process) bool { return time.Since(p.idleSince) > maxIdle })
}

func (p *process) start(argv func() ([]string, error)) error {
	args, err := argv()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(p.job.dir, 0o700); err != nil {
		return err
	}
	if p.home, err = os.MkdirTemp(p.job.dir, "child-"); err != nil {
		return err
	}
	if p.Process, err = startChild(args, p.home); err != nil {
		os.Remove(p.home)
		return fmt.Errorf("cannot start the job's process: %w", err)
	}
	return nil
}

// ownPath is the path from which this worker was started. An upgrade may since have replaced or removed that file.
var ownPath, _ = os.Executable()

// startChild starts argv. If that names this worker's own executable, then on Linux it starts /proc/self/exe, so that
// the child has the worker's version even after an upgrade. It does so through a link in dir, since ps and top name a
// process after the path that started it.
func startChild(argv []string, dir string) (*child.Process, error) {
	if runtime.GOOS != "linux" || argv[0] != ownPath {
		return child.Start(argv)
	}
	link := filepath.Join(dir, filepath.Base(ownPath))
	if err := os.Symlink("/proc/self/exe", link); err != nil {
		return nil, err
	}
	defer os.Remove(link)
	return child.Start(append([]string{link}, argv[1:]...))
}

func (p *process) close() {
	p.Close()
	_ = removeTree(p.home) // Removing the job's directory tries again, and reports a failure.
}
