//go:build linux

package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

// A goBenchmark is one of the repository's own, which measure what is not a single command. It runs once.
type goBenchmark struct {
	dir, pattern string
	// revision is the commit to run it at, or "" for the working tree.
	revision string
}

// runGo returns the benchmark's metrics by their units. With no runs asked for, it only fills Go's build cache.
func (b bench) runGo(ctx context.Context, g goBenchmark) (map[string]float64, error) {
	tree, err := b.checkOut(ctx, g.revision)
	if err != nil {
		return nil, err
	}
	args := []string{"test", "-vet=off", "-run", "^$", "-bench", g.pattern, "-benchtime", "1x", "-timeout", "10m", g.dir}
	if b.runs == 0 {
		args = []string{"test", "-vet=off", "-run", "^$", g.dir, "./cmd/sheaf"}
	}
	fmt.Fprintln(b.progress, g.pattern, "in", cmp.Or(g.revision, "the working tree"))
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = tree, append(os.Environ(), "CGO_ENABLED=0"), patience
	log, err := cmd.CombinedOutput()
	if err != nil {
		return nil, fmt.Errorf("%w\n%s", err, log)
	}
	_, _ = b.progress.Write(log)
	return parseMetrics(string(log)), nil
}

// checkOut returns the directory of a revision's files.
func (b bench) checkOut(ctx context.Context, revision string) (string, error) {
	here, err := os.Getwd()
	if err != nil || revision == "" {
		return here, err
	}
	dir := filepath.Join(b.home, "sheaf-"+revision)
	return dir, b.fill(dir, exec.CommandContext(ctx, "bash", "-eo", "pipefail", "-c", `git -C "$0" archive "$1" | tar x`, here, revision))
}

// parseMetrics finds each number that has a word after it, in a benchmark's line of results. Whatever the benchmark
// logs may have parted that line from its name, so it is known by its count of runs.
func parseMetrics(log string) map[string]float64 {
	metrics := map[string]float64{}
	for line := range strings.Lines(log) {
		fields := strings.Fields(line)
		if len(fields) > 0 && strings.HasPrefix(fields[0], "Benchmark") {
			fields = fields[1:]
		}
		if len(fields) == 0 || fields[0] != "1" {
			continue
		}
		for i := 1; i+1 < len(fields); i += 2 {
			if value, err := strconv.ParseFloat(fields[i], 64); err == nil {
				metrics[fields[i+1]] = value
			}
		}
	}
	return metrics
}
