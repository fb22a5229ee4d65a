package worker

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/sheaf-mr/sheaf/internal/child"
)

// maxIdle lets a child last from one stage to the next, but not hold its memory for long.
const maxIdle = 3 * time.Second

// A programID is one step of one revision of a job. Another revision's may have another binary, or other state.
type programID struct{ revision, step int32 }

// A process is a child that serves one code of one job.
type process struct {
	*child.Process
	job     *jobCache
	program programID
	// home holds its spills and its attempt's directory, and goes with it.
	home      string
	workDir   workDir
	idleSince time.Time
}

// childPool is the worker's processes, of which there are no more than it has slots, apart from any that are stuck.
type childPool struct {
	mu sync.Mutex
	// changed is signalled when a process becomes idle or is gone.
	changed   sync.Cond
	freeSlots int
	// idle is longest idle first.
	idle []*process
}

func newChildPool(slots int) *childPool {
	c := &childPool{freeSlots: slots}
	c.changed.L = &c.mu
	return c
}

// take returns a process for one attempt, to be passed to keep or to drop.
func (c *childPool) take(j *jobCache, code programID, argv func() ([]string, error)) (*process, error) {
	if p := c.reserve(j, code); p != nil {
		if p.job == j && p.program == code && p.Alive() {
			return p, nil
		}
		p.close()
	}
	p := &process{job: j, program: code}
	if err := p.start(argv); err != nil {
		c.releaseSlot()
		return nil, err
	}
	return p, nil
}

// reserve takes a place. It prefers a fitting process, then an empty place, for which it returns nil, then any process.
func (c *childPool) reserve(j *jobCache, code programID) *process {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.freeSlots <= 0 && len(c.idle) == 0 {
		c.changed.Wait() // No more attempts run than there are places, so some process is being ended.
	}
	i := slices.IndexFunc(c.idle, func(p *process) bool { return p.job == j && p.program == code })
	if i < 0 && c.freeSlots > 0 {
		c.freeSlots--
		return nil
	}
	i = max(i, 0)
	p := c.idle[i]
	c.idle = slices.Delete(c.idle, i, i+1)
	return p
}

func (c *childPool) putBack(p *process) {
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

// addSlotUntil adds a place until an attempt that is stuck, and may hold one, has ended.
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
	var ending []*process
	c.mu.Lock()
	c.idle = slices.DeleteFunc(c.idle, func(p *process) bool {
		matches := match(p)
		if matches {
			ending = append(ending, p)
		}
		return matches
	})
	c.mu.Unlock()
	var all sync.WaitGroup
	for _, p := range ending {
		all.Go(func() { c.drop(p) })
	}
	all.Wait()
}

func (c *childPool) closeExpired() {
	c.closeIdle(func(p *process) bool { return time.Since(p.idleSince) > maxIdle })
}

func (p *process) start(argv func() ([]string, error)) error {
	words, err := argv()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(p.job.dir, 0o700); err != nil {
		return err
	}
	if p.home, err = os.MkdirTemp(p.job.dir, "child-"); err != nil {
		return err
	}
	if p.Process, err = startChild(words, p.home); err != nil {
		os.Remove(p.home)
		return fmt.Errorf("cannot start the job's process: %w", err)
	}
	return nil
}

// ownPath is where this program was when it started. An upgrade may since have put another there, or none.
var ownPath, _ = os.Executable()

// startChild takes ownPath to mean the program that is running, which only Linux can start once its file has gone.
// It goes through a link in dir, since ps and top call a process by the last part of the path that started it.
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
	_ = removeTree(p.home) // What stays is tried again, and reported, with the job's directory.
}
