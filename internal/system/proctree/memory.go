package proctree

import (
	"os"
	"strings"
	"time"
)

// idleFactor keeps a costly measurement to about 2% of one core: it is repeated only after so many times as long as it took.
const idleFactor = 50

// A walk is what came of the last reading of a tree's page tables.
type walk struct {
	// overcount is how far the sum of the kernel's counts was above the truth.
	overcount int64
	// next is when another is affordable.
	next time.Time
}

// Peak returns the tree's memory if that is now above peak, and otherwise peak. Its memory is its resident anonymous
// and shared pages, each counted once. Mapped files and the page cache do not count, since the kernel can drop them.
//
// The kernel keeps a count for each process, which is cheap to read, but a page that several share is in each one's.
// To divide such pages among them it must walk their page tables, which takes milliseconds for each gigabyte. So that is
// done only if much may be shared, and then seldom, unless the tree seems to have passed limit. A limit of 0 is none.
func (t *Tree) Peak(peak, limit int64) int64 {
	processes := countMemory(t.members())
	var sum int64
	for _, p := range processes {
		sum += p.resident
	}
	if sum <= peak {
		return peak
	}
	doubt := mayBeShared(processes)
	t.mu.Lock()
	last := t.lastWalk
	t.mu.Unlock()
	began := time.Now()
	urgent := limit > 0 && sum-last.overcount > limit
	if doubt <= sum/idleFactor || began.Before(last.next) && !urgent {
		return max(peak, sum-doubt)
	}
	exact := walkMemory(processes)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.lastWalk = walk{sum - exact, time.Now().Add(idleFactor * time.Since(began))}
	return max(peak, exact)
}

// mayBeShared is the most by which the sum of the counts can be too high. Anonymous pages are shared only by fork,
// and only until exec.
func mayBeShared(processes []process) (bytes int64) {
	for _, p := range processes {
		if readStat(p.pid).flags&forkedWithoutExec != 0 {
			bytes += p.resident
		} else {
			bytes += p.shared
		}
	}
	return bytes
}

// A process has the kernel's counts of its memory, in bytes. resident includes shared.
type process struct {
	pid, parent                      int
	resident, shared, files, virtual int64
}

func readProcess(pid int) process {
	status := read(procPath(pid, "status"))
	return process{
		pid: pid, parent: int(field(status, "PPid:")),
		resident: (field(status, "RssAnon:") + field(status, "RssShmem:")) << 10, shared: field(status, "RssShmem:") << 10,
		files: field(status, "RssFile:") << 10, virtual: field(status, "VmSize:") << 10,
	}
}

// countMemory leaves out the processes that have no memory of their own. Parents must come first.
func countMemory(pids []int) (processes []process) {
	byID := map[int]process{}
	for _, pid := range pids {
		p := readProcess(pid)
		byID[pid] = p
		// Between vfork and exec a process shows its parent's memory as its own. After fork it has fewer pages of files.
		parent := byID[p.parent]
		borrows := p.virtual == parent.virtual && p.files == parent.files
		if p.resident > 0 && !borrows {
			processes = append(processes, p)
		}
	}
	return processes
}

// walkMemory adds up the processes' shares of their pages.
func walkMemory(processes []process) (sum int64) {
	shares := make([]int64, len(processes))
	for i, p := range processes {
		shares[i] = p.resident
		switch rollup := read(procPath(p.pid, "smaps_rollup")); {
		case strings.Contains(rollup, "\nPss_Anon:"):
			shares[i] = (field(rollup, "Pss_Anon:") + field(rollup, "Pss_Shmem:")) << 10
		case rollup != "": // Before Linux 5.3 the share includes files.
			shares[i] = min(p.resident, field(rollup, "Pss:")<<10)
		}
	}
	// The share of a process that has ended meanwhile may have been counted again in those that were read after it.
	for i, p := range processes {
		sum += min(shares[i], readProcess(p.pid).resident)
	}
	return sum
}

// KillFirst has the kernel kill a process, and those that it starts, before any other when memory runs out.
func KillFirst(pid int) {
	_ = os.WriteFile(procPath(pid, "oom_score_adj"), []byte("1000"), 0) // Without /proc there is no such choice.
}

// OutOfMemoryKills counts the processes that the kernel has killed for want of memory, in any cgroup.
func OutOfMemoryKills() int64 { return field(read("/proc/vmstat"), "oom_kill ") }
