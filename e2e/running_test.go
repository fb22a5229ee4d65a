package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sheaf-mr/sheaf/e2e/harness"
	"github.com/sheaf-mr/sheaf/internal/testing/peers"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// runningEntry is a running attempt in the JSON of status or logs.
type runningEntry struct {
	Task, State, Worker, Input, Key, Status, Stderr string
	Seconds                                         float64
	BytesTotal                                      int64   `json:"bytes_total"`
	CodeSeconds                                     float64 `json:"code_seconds"`
}

// awaitLongest waits until the longest-running attempts of the job in "out" are as wanted.
func awaitLongest(t *testing.T, s *harness.Sandbox, what string, holds func([]runningEntry) bool) []runningEntry {
	t.Helper()
	var status struct {
		Longest []runningEntry `json:"longest_running"`
	}
	testkit.Await(t, what, func() bool {
		status.Longest = nil
		p := s.Start("status", "out", "--json")
		return p.ExitStatus() == 0 && json.Unmarshal([]byte(p.Stdout()), &status) == nil && holds(status.Longest)
	})
	return status.Longest
}

// gatedMapper defines `after NAME`, which waits for that file in the sandbox.
func gatedMapper(s *harness.Sandbox, script string) string {
	s.Write("map.sh", fmt.Sprintf("cd '%s'\nafter() { until [ -e \"$1\" ]; do sleep 0.05; done; }\n%s", s.Dir, script))
	return "sh map.sh"
}

func awaitPrinted(p *harness.Process, text string, times int) {
	p.Await(fmt.Sprintf("it has printed %q %d times", text, times), func() bool { return strings.Count(p.Stdout(), text) >= times })
}

func TestRunningAttemptsAreSeenFromASecondTerminal(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	for i := range 4 {
		s.Write(fmt.Sprint("in/", i), "a line\n")
	}
	mapper := gatedMapper(s, `cat; printf 'began \033[2J\nreporter:status:waiting\n' >&2; after go; printf ended >&2`)
	run := s.Start("run", "--mapper", mapper, "-i", "in", "-o", "out", "--split-size", "7B", "--slots", "4", "--no-backups")
	waits := func(e runningEntry) bool { return e.Status == "waiting" }
	first := awaitLongest(t, s, "four tasks wait", func(all []runningEntry) bool {
		return len(slices.DeleteFunc(slices.Clone(all), waits)) == 0 && len(all) == 4
	})
	for _, e := range first {
		if !strings.HasPrefix(e.Input, s.Path("in/"+strings.TrimPrefix(e.Task, "map/"))) || e.BytesTotal != 7 || e.Worker == "" || e.Seconds <= 0 {
			t.Errorf("status has %+v", e)
		}
	}
	awaitLongest(t, s, "a task that only waits has used more time", func(all []runningEntry) bool {
		return len(all) > 0 && all[0].CodeSeconds > first[0].CodeSeconds+0.5
	})
	mentions(t, s.Sheaf("status", "out").Stdout, "map/3, attempt ", "  input    in/3", "  status   waiting", "  time     code ")

	follow := s.Start("logs", "-f", "out")
	awaitPrinted(follow, "began", 4)
	if text := s.Sheaf("logs", "out").Stdout; strings.Count(text, `  stderr   began \x1b[2J`+"\n") != 4 {
		t.Errorf("logs prints:\n%s", text)
	}
	var entries []runningEntry
	testkit.Check(t, json.Unmarshal([]byte(s.Sheaf("logs", "out", "map/2", "--json").Stdout), &entries))
	if len(entries) != 1 || entries[0].Task != "map/2" || entries[0].State != "running" || entries[0].Stderr != "began \x1b[2J\n" {
		t.Errorf("logs has %+v", entries)
	}

	s.Write("go", "")
	run.Wait(0)
	var want []string
	for i := range 4 {
		want = append(want, fmt.Sprintf("map/%d | began \\x1b[2J\n", i), fmt.Sprintf("map/%d | ended\n", i))
	}
	followed := follow.Wait(0)
	if diff := cmp.Diff(want, slices.Sorted(strings.Lines(followed.Stdout))); diff != "" {
		t.Errorf("logs -f (-want +got):\n%s", diff)
	}
	mentions(t, followed.Stderr, "succeeded")
}

func TestFollowingOutlastsARetryAndALeader(t *testing.T) {
	t.Parallel()
	c := harness.New(t).StartCluster(3)
	c.JoinWorkers(1)
	s := c.Client
	s.Write("in", "a\n")
	const flood = 100_000
	mapper := gatedMapper(s, fmt.Sprintf(`exec >&2
		if mkdir tried 2>/dev/null; then echo first; after fail; echo failing; exit 3; fi
		echo second; after killed; echo third; after flood; yes x | head -n %d; echo last; after end`, flood))
	s.Sheaf("run", "--mapper", mapper, "-i", "in", "-o", "out", "--detach", "--no-backups")
	follow := s.Start("logs", "-f", "out", "--json")
	awaitPrinted(follow, `"first"`, 1)
	s.Write("fail", "")
	awaitPrinted(follow, `"second"`, 1)
	c.Kill(c.Leader())
	s.Write("killed", "")
	awaitPrinted(follow, `"third"`, 1)
	s.Write("flood", "")
	awaitPrinted(follow, `"last"`, 1)
	s.Write("end", "")

	var got []string
	var floodBytes, skipped int
	for line := range strings.Lines(follow.Wait(0).Stdout) {
		var e struct {
			Event, Task, Line, State, Error string
			Skipped                         int `json:"skipped_bytes"`
		}
		testkit.Check(t, json.Unmarshal([]byte(line), &e))
		switch {
		case e.Event == "skipped":
			skipped += e.Skipped
		case e.Line == "x":
			floodBytes += len("x\n")
		default:
			got = append(got, fmt.Sprint(e.Task, " ", e.Event, " ", e.Line, e.State))
		}
	}
	want := []string{"map/0 line first", "map/0 line failing", "map/0 ended failed", "map/0 line second", "map/0 line third", "map/0 line last"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("events (-want +got):\n%s", diff)
	}
	if floodBytes+skipped != 2*flood {
		t.Errorf("of %d bytes, %d were printed and %d skipped", 2*flood, floodBytes, skipped)
	}
}

func TestARunningReduceNamesItsKey(t *testing.T) {
	t.Parallel()
	for name, job := range map[string]func(*testing.T, *harness.Sandbox) []string{
		"command": func(_ *testing.T, s *harness.Sandbox) []string {
			s.Write("in", "cold\n"+strings.Repeat("hot\n", 1<<20)+"warm\n") // More than its pipe holds.
			return []string{"--reducer", "echo this is hot >&2; sleep 1000"}
		},
		"go": func(t *testing.T, _ *harness.Sandbox) []string {
			return []string{filepath.Join(harness.Root(t), "e2e", "testdata", "stuck")}
		},
		"python": func(t *testing.T, s *harness.Sandbox) []string {
			s.Write("job.py", `import sheaf, time
def f(key, rows):
    if key == "hot":
        print("this is hot")
        time.sleep(1000)
    yield key
@sheaf.job
def job(lines: sheaf.Lines):
    return lines.group_by(key=lambda line: line).reduce(f)
`)
			return []string{"job.py", "--python", peers.PythonPath(t)}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := harness.New(t)
			s.Write("in", "warm\nhot\ncold\n")
			run := s.Start(slices.Concat([]string{"run"}, job(t, s), []string{"-i", "in", "-o", "out", "--reducers", "1"})...)
			awaitLongest(t, s, "a reduce is at the hot key", func(all []runningEntry) bool {
				if run.Ended() {
					t.Fatalf("the job has ended:\n%s", run.Stderr())
				}
				return len(all) > 0 && all[0].Key == "hot"
			})
			follow := s.Start("logs", "-f", "out")
			awaitPrinted(follow, "this is hot\n", 1)
			mentions(t, s.Sheaf("logs", "out").Stdout, `  key      "hot"`, "this is hot")
			s.Sheaf("cancel", "out")
			mentions(t, follow.Wait(0).Stderr, "was cancelled")
		})
	}
}
