package lab_test

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

// TestLab is the lab's seven tests, in both forms. Each also checks what rig.finish does.
func TestLab(t *testing.T) {
	tests := map[string]func(*testing.T){}
	for name, test := range map[string]func(*rig){
		"wc":                 func(r *rig) { r.equal(r.job("wc", 3), r.sequential("wc")) },
		"indexer":            func(r *rig) { r.equal(r.job("indexer", 2), r.sequential("indexer")) },
		"map-parallelism":    mapParallelism,
		"reduce-parallelism": reduceParallelism,
		"job-count":          jobCount,
		"early-exit":         earlyExit,
		"crash":              crash,
	} {
		for _, form := range []form{oldForm, newForm} {
			tests[string(form)+"/"+name] = func(t *testing.T) { test(newRig(t, form)) }
		}
	}
	sideBySide(t, tests)
}

func sawTwo(lines []string) (n int) {
	for _, line := range lines {
		if slices.Contains(strings.Fields(line)[1:], "2") {
			n++
		}
	}
	return n
}

func mapParallelism(r *rig) {
	lines := r.job("mapprobe", 2)
	if len(starting(lines, "times-")) != 2 || sawTwo(starting(lines, "parallel-")) == 0 {
		r.t.Errorf("want two processes that map side by side, got %q", lines)
	}
}

func reduceParallelism(r *rig) {
	if lines := r.job("reduceprobe", 2); len(lines) != 10 || sawTwo(lines) < 2 {
		r.t.Errorf("want ten keys, two of them reduced side by side, got %q", lines)
	}
}

func jobCount(r *rig) {
	r.equal(r.job("jobcount", map[form]int{oldForm: 2, newForm: 4}[r.form]), []string{"a 8\n"})
	if r.form == oldForm {
		for _, late := range []*process{r.worker("jobcount"), r.worker("jobcount")} {
			late.exits(1, "no mrcoordinator answers at /var/tmp/5840-mr-0")
		}
		r.leavesNothing()
	}
}

func earlyExit(r *rig) {
	var want []string
	for _, name := range r.inputs {
		want = append(want, name+" 1\n")
	}
	r.equal(r.job("earlyexit", map[form]int{oldForm: 3, newForm: 4}[r.form]), want)
}

func crash(r *rig) {
	coordinator := r.coordinator()
	replace := func() bool { return !coordinator.hasEnded() }
	if r.form == oldForm {
		r.worker("crash")
		replace = func() bool {
			time.Sleep(time.Second)
			_, err := os.Stat(r.socket)
			return err == nil && !coordinator.hasEnded()
		}
	}
	for range 3 {
		r.running.Go(func() {
			for again := true; again; again = replace() {
				<-r.worker("crash").ended
			}
		})
	}
	r.equal(r.finish(coordinator), r.sequential("steady"))
	r.equal(r.marks("crashed-"), []string{"mr-worker-crashed-map", "mr-worker-crashed-reduce"})
}
