package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/system/proctree"
)

const (
	// A run's memory is sampled at intervals that grow from shortestSampleGap to longestSampleGap.
	shortestSampleGap = 25 * time.Millisecond
	longestSampleGap  = 250 * time.Millisecond
	// fastestGrowth is about how many bytes one core can touch in a second. Near its limit, a run is sampled before it
	// could have got there.
	fastestGrowth = 4 << 30
	// leastSlack is how far any task may go past its need. The child itself and an interpreter can take that much.
	leastSlack = 64 << 20
)

// memoryLimit is the memory at which a task with this need is ended. It is 0, for none, if there is no need.
func memoryLimit(need int64) int64 {
	if need == 0 {
		return 0
	}
	return need + max(need/4, leastSlack)
}

// memoryHistory is what a child's runs leave for the next one, so that a run of a millisecond reads nothing from /proc.
type memoryHistory struct {
	peak      int64
	sampledAt time.Time
	// kernelKills is proctree.OutOfMemoryKills, as it was at countedAt.
	kernelKills int64
	countedAt   time.Time
}

// A memoryWatch measures a child and all that it starts during one run, and ends the attempt if they pass their limit.
type memoryWatch struct {
	attempt *attempt
	child   *process
	began   time.Time
	limit   int64

	mu      sync.Mutex
	timer   *time.Timer
	peak    int64
	stopped bool
}

// runWatched has the child run the task, and adds to its answer what is known of its memory.
func (a *attempt) runWatched(ctx context.Context, p *process, task *model.Task, files *attemptFiles) (*model.Finished, error) {
	w := a.watchMemory(p)
	finished, err := p.Run(ctx, task, files)
	peak := w.stop()
	if stats := finished.GetResult().GetStats(); stats != nil {
		stats.PeakMemory = peak
	}
	died, _ := errors.AsType[*model.Problem](err)
	if problem := cmp.Or(died, finished.GetProblem()); problem != nil && ctx.Err() == nil {
		w.explainKill(problem, peak)
	}
	return finished, err
}

func (a *attempt) watchMemory(p *process) *memoryWatch {
	w := &memoryWatch{attempt: a, child: p, began: time.Now(), limit: memoryLimit(p.program.needs.Memory)}
	if w.began.Sub(p.memory.countedAt) > time.Second {
		p.memory.kernelKills, p.memory.countedAt = proctree.OutOfMemoryKills(), w.began
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.timer = time.AfterFunc(shortestSampleGap, w.sample)
	return w
}

// sample holds no lock while it measures, so that the run's end never waits for it.
func (w *memoryWatch) sample() {
	peak := w.child.tree.Peak(w.peak, w.limit) // Only sample writes w.peak.
	w.mu.Lock()
	defer w.mu.Unlock()
	w.peak = peak
	w.attempt.live.peakMemory.Store(peak)
	switch {
	case w.stopped:
	case w.limit > 0 && peak > w.limit:
		// This ends the attempt and not only the run, so no record is blamed: a need must not change a result.
		w.attempt.kill(overNeed(peak, w.attempt.needs().Memory, w.attempt.needsOption()))
	default:
		w.timer.Reset(sampleGap(time.Since(w.began), peak, w.limit))
	}
}

func sampleGap(elapsed time.Duration, peak, limit int64) time.Duration {
	gap := min(elapsed/4, longestSampleGap)
	if limit > 0 {
		gap = min(gap, time.Duration(float64(limit-peak)/fastestGrowth*float64(time.Second)))
	}
	return max(gap, shortestSampleGap)
}

// stop returns the run's peak. A run that was too short for a sample has that of a like run just before it, if there was one.
func (w *memoryWatch) stop() int64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.stopped = true
	w.timer.Stop()
	history, now := &w.child.memory, time.Now()
	if now.Sub(w.began) >= shortestSampleGap || now.Sub(history.sampledAt) >= longestSampleGap {
		history.peak, history.sampledAt = w.child.tree.Peak(w.peak, 0), now
	}
	return history.peak
}

// needsOption is where the user states the attempt's memory.
func (a *attempt) needsOption() string {
	if a.spec.Steps[a.stage.Step].Python != nil {
		return "its function's needs=, or in --needs"
	}
	return "--needs"
}

func overNeed(used, need int64, option string) *model.Problem {
	problem := model.Problemf(model.Problem_CLASS_FAILED,
		"out of memory: the task had reached %s, far past the memory=%s that it needs, so its worker ended it; "+
			"raise memory= in %s, which keeps the finished tasks", model.RoundedSize(used), model.RoundedSize(need), option)
	problem.OverNeed, problem.PeakMemory = true, used
	return problem
}

const kernelKillNote = "; just then the kernel killed a process for want of memory"

// explainKill adds to the failure of a stopped run, if one of its processes was killed while the kernel was killing for
// want of memory. Only the kernel's log says whom it chose, and few users may read that.
func (w *memoryWatch) explainKill(problem *model.Problem, peak int64) {
	killed := strings.Contains(problem.GetMessage(), "killed") || strings.Contains(problem.GetMessage(), "exit status 137")
	if !killed || proctree.OutOfMemoryKills() == w.child.memory.kernelKills {
		return
	}
	problem.PeakMemory = peak
	problem.Message += kernelKillNote + fmt.Sprintf(", when this task had reached %s: "+
		"state its memory= in %s, so that fewer run at once", model.RoundedSize(peak), w.attempt.needsOption())
}
