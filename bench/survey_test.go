//go:build linux

package main

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func TestEveryTargetNamesProgramsThatItsCaseHas(t *testing.T) {
	s := newSurvey(bench{}, cases, targets, true)
	for _, target := range targets {
		figures := []figure{target.sheaf, target.peer}
		for _, other := range target.others {
			figures = append(figures, timeOf{target.name, other})
		}
		for _, f := range figures {
			f, ok := f.(timeOf)
			if ok && s.cases[f.benchCase].group != incrementalGroup && !slices.ContainsFunc(s.cases[f.benchCase].peers, func(p peer) bool { return p.name == f.program }) {
				t.Errorf("%s: there is no %v", target.name, f)
			}
		}
	}
}

func TestASurveyRunsOnlyWhatItNeedsAndGoesOnPastAFailure(t *testing.T) {
	b := bench{home: t.TempDir(), size: 1, runs: 2, progress: io.Discard}
	for _, dir := range []string{"bin", "data/text-1"} {
		testkit.Check(t, os.MkdirAll(filepath.Join(b.home, dir), 0o755))
	}
	taking := func(name, seconds string) peer {
		p := script(name, `echo $0 >>ran; echo a >"$OUT/part-0"; echo took `+seconds)
		p.ownTime = regexp.MustCompile(`took (\S+)`)
		return p
	}
	all := []benchCase{
		{name: "broken", data: "text", peers: []peer{script("sheaf", "false")}},
		{name: "a", data: "text", peers: []peer{taking("sheaf", "1"), taking("duckdb", "2"), taking("dask", "9"), taking("spark", "9")}},
	}
	chosen := testkit.Must(chooseTargets([]target{
		beside("broken", "first", "duckdb", 1),
		beside("a", "second", "duckdb", 0.5).chartedWithSlow("dask"),
		{name: "b", work: "third", sheaf: timeOf{"a", "duckdb"}, peer: timeOf{"a", "sheaf"}, most: 1.99},
		{name: "c", work: "fourth", sheaf: timeOf{"a", "sheaf"}, peer: timeOf{"a", "spark"}},
	}, []string{"all", "-extras"}))
	var out strings.Builder
	panels, err := newSurvey(b, all, chosen, true).report(t.Context(), &out, chosen)
	lines := "| first | | | | 1 | failed |\n" +
		"| second, 1 B | 1.00 s | DuckDB: 2.00 s | 0.50 | 0.5 | met |\n" +
		"| third, 1 B | 2.00 s | Sheaf: 1.00 s | 2.00 | 1.99 | missed |\n"
	if err == nil || !strings.HasPrefix(out.String(), lines) || !strings.HasSuffix(out.String(), targetsHeader+lines) {
		t.Errorf("got %v and\n%s", err, &out)
	}
	testkit.Equal(t, string(testkit.Must(os.ReadFile(b.home+"/bin/ran"))), "sheaf\nduckdb\ndask\nsheaf\nduckdb\n")
	testkit.Check(t, writeChart(b.home+"/chart", panels))
	testkit.Equal(t, strings.Contains(string(testkit.Must(os.ReadFile(b.home+"/chart"))), ">Dask<"), true)
}

func TestMetricsAreFoundAmongLogs(t *testing.T) {
	metrics := parseMetrics("BenchmarkA/1-2 \t 1\t 0.5 load-s\nBenchmarkB-2\nsaw 3 things\n  1\t 2048 heap-MiB\t 7 s\nok x 1.0s\n")
	testkit.Equal(t, metrics, map[string]float64{"load-s": 0.5, "heap-MiB": 2048, "s": 7})
}
