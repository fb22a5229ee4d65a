package e2e

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/e2e/harness"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// probe returns status 0 if nothing answers.
func probe(address, path string) (status int, body string) {
	response, err := http.Get("http://" + address + path)
	if err != nil {
		return 0, ""
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}

func TestMetricsAndHealth(t *testing.T) {
	t.Parallel()
	c, port := harness.New(t).InitCluster(3), harness.Ports(t)
	c1, c2, w := harness.Loopback(port), harness.Loopback(port+1), harness.Loopback(port+2)
	coordinator := c.StartCoordinator("c1", "--metrics-addr", c1, "--log-json")
	worker := c.StartWorker("--metrics-addr", w, "--log-json", "--slots", "3")
	awaitAll := func(path string, want int) {
		t.Helper()
		for _, address := range []string{c1, w} {
			coordinator.Await(address+path+" is "+http.StatusText(want), func() bool {
				status, _ := probe(address, path)
				return status == want
			})
		}
	}
	awaitAll("/healthz", http.StatusOK)
	awaitAll("/readyz", http.StatusServiceUnavailable)
	second := c.StartWorker("--metrics-addr", w, "--log-json").Wait(2)
	if !strings.Contains(second.Stderr, "cannot serve metrics on "+w) {
		t.Errorf("on a port that is taken: %s", second.Stderr)
	}
	c.StartCoordinator("c2", "--metrics-addr", c2)
	c.StartCoordinators()
	c.Kill("c3")
	awaitAll("/readyz", http.StatusOK)

	c.Client.Write("in", "a\n")
	c.Client.Start("run", "--mapper", "false", "--max-attempts", "2", "-i", "in", "-o", "out").Wait(1)
	// A coordinator may miss a ping, and the lead may change hands at any time, even between the two attempts.
	var all string
	if !testkit.Eventually(func() bool {
		all = ""
		for _, address := range []string{c1, c2, w} {
			_, body := probe(address, "/metrics")
			all += body
		}
		reported := func(line string) int { return strings.Count(all, "\n"+line+"\n") }
		const failed = `sheaf_attempts_total{outcome="failed"} `
		counted := reported(failed+"1") + 2*reported(failed+"2")
		// A write that is in flight at a term's end may land, and nobody counts it.
		inDoubt := strings.Contains(coordinator.Stderr()+c.Coordinator("c2").Stderr(), "stopped leading")
		return (counted == 2 || counted < 2 && inDoubt) && !slices.ContainsFunc([]string{
			`sheaf_jobs{state="failed"} 1`, `sheaf_coordinators{state="up"} 2`, "sheaf_is_leader 1", "sheaf_workers 1", "sheaf_slots 3", "sheaf_worker_slots 3",
		}, func(line string) bool { return reported(line) != 1 })
	}) {
		t.Errorf("the job, its two attempts, the leader and the worker are not each reported once:\n%s", all)
	}
	checkMetricNames(t, all)

	c.Kill("c2")
	awaitAll("/readyz", http.StatusServiceUnavailable)
	awaitAll("/healthz", http.StatusOK)
	for line := range strings.Lines(coordinator.Stderr() + worker.Stderr() + second.Stderr) {
		if !json.Valid([]byte(line)) {
			t.Errorf("not JSON: %s", line)
		}
	}
}

// checkMetricNames holds the alerts and the manual to what is exported.
func checkMetricNames(t *testing.T, exported string) {
	for line := range strings.Lines(exported) {
		if !strings.HasPrefix(line, "#") && !strings.HasPrefix(line, "sheaf_") {
			t.Errorf("not one of Sheaf's names: %s", line)
		}
	}
	for _, file := range []string{"deploy/alerts.yaml", "docs/reference/metrics.md"} {
		text, err := os.ReadFile(filepath.Join(harness.Root(t), file))
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range regexp.MustCompile(`sheaf_\w+`).FindAllString(string(text), -1) {
			if !regexp.MustCompile(`(?m)^(# TYPE )?` + name + `[ {]`).MatchString(exported) {
				t.Errorf("%s names %s, which is not exported", file, name)
			}
		}
	}
}

func TestAlertRules(t *testing.T) {
	t.Parallel()
	need(t, "promtool")
	s, deploy := harness.New(t), filepath.Join(harness.Root(t), "deploy")
	s.StartProgram("promtool", "check", "rules", filepath.Join(deploy, "alerts.yaml")).Wait(0)
	s.StartProgram("promtool", "test", "rules", filepath.Join(deploy, "alerts_test.yaml")).Wait(0)
}
