// Package proctree follows a process and all that it starts: it finds them, measures their memory, and ends them.
// Start with Tree. Everything comes from /proc, so where there is none a tree is empty and holds no memory.
package proctree

import (
	"crypto/rand"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

// A Tree is a process and its descendants. One whose parent has ended is adopted by init, and is then found only if the
// tree has a Mark.
type Tree struct {
	root int
	mark Mark

	mu sync.Mutex
	// seen lists the processes that were last measured.
	seen     []int
	lastWalk walk
}

// New returns the tree of a process that was started with mark, which may be "", in its environment.
func New(root int, mark Mark) *Tree { return &Tree{root: root, mark: mark} }

// A Mark is an entry for an environment, by which the processes that inherit it are known.
type Mark string

const markPrefix = "SHEAF_PROCESS_TREE="

// NewMark returns one that no process has.
func NewMark() Mark { return Mark(markPrefix + rand.Text()) }

// members lists the tree's processes, parents first.
func (t *Tree) members() []int {
	found := []int{t.root}
	if t.mark != "" {
		found = append(found, recentlyMarked(t.mark)...)
	}
	found = withDescendants(found)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.seen = found
	return found
}

// End kills the processes of a tree that has a mark. It returns once they have closed their files, and so have given up
// any device.
func (t *Tree) End() {
	if t.mark == "" {
		return
	}
	// A process that has begun to exit has no environment any more, so a search would miss it.
	t.mu.Lock()
	known := slices.Clone(t.seen)
	t.mu.Unlock()
	for pause := time.Millisecond; ; pause = min(2*pause, time.Second) {
		alive := withDescendants(findMarked()[t.mark])
		for _, pid := range alive {
			_ = syscall.Kill(pid, syscall.SIGKILL) // It may have ended already.
		}
		known = slices.DeleteFunc(append(known, alive...), func(pid int) bool { return !isDying(pid) })
		if len(alive)+len(known) == 0 {
			return
		}
		time.Sleep(pause)
	}
}

func withDescendants(roots []int) (all []int) {
	listed := map[int]bool{}
	for queue := roots; len(queue) > 0; queue = queue[1:] {
		if pid := queue[0]; !listed[pid] {
			listed[pid] = true
			all = append(all, pid)
			queue = append(queue, childrenOf(pid)...)
		}
	}
	return all
}

// childrenOf asks each thread, since a child is listed under the one that started it.
func childrenOf(pid int) (children []int) {
	for _, thread := range numbersIn(procPath(pid, "task")) {
		for child := range strings.FieldsSeq(read(procPath(pid, "task/"+strconv.Itoa(thread)+"/children"))) {
			children = append(children, int(number(child)))
		}
	}
	return children
}

// isDying reports whether a process has been killed or is exiting, and may still have files open.
func isDying(pid int) bool {
	s := readStat(pid)
	if s.zombie {
		return s.threads > 1 // The last thread to exit closes the files.
	}
	return s.flags&(exiting|killedBySignal) != 0 || s.pendingSignals&(1<<(syscall.SIGKILL-1)) != 0
}

// findMarked reads the environment of every process that this user may look at.
func findMarked() map[Mark][]int {
	marked := map[Mark][]int{}
	for _, pid := range numbersIn("/proc") {
		for entry := range strings.SplitSeq(read(procPath(pid, "environ")), "\x00") {
			if strings.HasPrefix(entry, markPrefix) {
				marked[Mark(entry)] = append(marked[Mark(entry)], pid)
			}
		}
	}
	return marked
}

// lastSearch lets all trees share one search of the machine's processes.
var lastSearch struct {
	sync.Mutex
	marked map[Mark][]int
	// next is when to search again. It is far off while a search runs.
	next time.Time
}

// recentlyMarked answers from the last search, and starts another if that is old. It does not wait for one, since
// reading the environment of a process that hangs can hang too.
func recentlyMarked(mark Mark) []int {
	lastSearch.Lock()
	defer lastSearch.Unlock()
	if began := time.Now(); began.After(lastSearch.next) {
		lastSearch.next = began.Add(time.Hour)
		go func() {
			marked := findMarked()
			lastSearch.Lock()
			defer lastSearch.Unlock()
			lastSearch.marked = marked
			lastSearch.next = time.Now().Add(min(max(time.Second, idleFactor*time.Since(began)), time.Minute))
		}()
	}
	return lastSearch.marked[mark]
}
