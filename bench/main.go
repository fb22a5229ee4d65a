//go:build linux

// Bench runs Sheaf and its peers in turn on the same input, checks that they agree, and prints what each run cost.
// scripts/bench builds and installs what it needs, and starts it.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/dustin/go-humanize"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	home := flag.String("home", "", "the `directory` of programs, inputs and scratch space")
	size := flag.String("size", "1GiB", "the `size` of the input")
	runs := flag.Int("runs", 3, "how often each program runs; 0 only generates the input")
	peers := flag.String("peers", "", "the `programs` to run, with commas between; all if empty")
	chartFile := flag.String("chart", "", "the SVG `file` to draw the wall times in")
	flag.Parse()

	b := bench{runs: *runs, progress: os.Stderr}
	var err error
	if b.size, err = humanize.ParseBytes(*size); err != nil {
		return fmt.Errorf("%q is not a size such as 64MiB", *size)
	}
	if *home == "" || *runs < 0 {
		return errors.New("-home is needed, and -runs cannot be negative")
	}
	if b.home, err = filepath.Abs(*home); err != nil {
		return err
	}
	if flag.Arg(0) == "targets" {
		return b.runTargets(ctx, flag.Args()[1:], *chartFile)
	}
	chosen, err := choose(flag.Args(), strings.FieldsFunc(*peers, func(r rune) bool { return r == ',' }))
	if err != nil {
		return err
	}
	return b.runCases(ctx, chosen, *chartFile)
}

func (b bench) runTargets(ctx context.Context, names []string, chartFile string) error {
	chosen, err := chooseTargets(targets, names)
	if err != nil {
		return err
	}
	s := newSurvey(b, cases, chosen, chartFile != "")
	if b.runs == 0 {
		return s.prepare(ctx, chosen)
	}
	panels, failures := s.report(ctx, os.Stdout, chosen)
	return errors.Join(failures, writeChart(chartFile, panels))
}

func (b bench) runCases(ctx context.Context, chosen []benchCase, chartFile string) error {
	var rows []row
	var panels []panel
	var failures error // A case that fails does not cost the others their figures.
	for _, c := range chosen {
		more, err := b.runCase(ctx, c)
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", c.name, err))
		}
		if len(more) > 0 {
			rows, panels = append(rows, more...), append(panels, panel{c.name, more})
		}
		if ctx.Err() != nil {
			break
		}
	}
	return errors.Join(failures, b.printRows(os.Stdout, rows), writeChart(chartFile, panels))
}

func (b bench) runCase(ctx context.Context, c benchCase) ([]row, error) {
	in, err := b.generate(ctx, c)
	if err != nil {
		return nil, err
	}
	syscall.Sync() // so that no run pays for writing the input
	return b.compare(ctx, c, in)
}

func (b bench) printRows(w io.Writer, rows []row) error {
	if len(rows) == 0 {
		return nil
	}
	fmt.Fprintf(w, "Medians on %d cores. In each case shown, all outputs agree.\n\n", runtime.GOMAXPROCS(0))
	return printTable(w, rows)
}

// choose returns the named cases and groups, with only the named peers. No names mean all.
func choose(names, peers []string) (chosen []benchCase, err error) {
	var knownNames, knownPeers []string
	for _, c := range cases {
		knownNames = append(knownNames, c.group, c.name)
		c.peers = slices.DeleteFunc(slices.Clone(c.peers), func(p peer) bool {
			knownPeers = append(knownPeers, p.name)
			return len(peers) > 0 && !slices.Contains(peers, p.name)
		})
		if len(c.peers) > 0 && (len(names) == 0 || slices.Contains(names, c.name) || slices.Contains(names, c.group)) {
			chosen = append(chosen, c)
		}
	}
	err = errors.Join(checkKnown("case", names, knownNames), checkKnown("program", peers, knownPeers))
	if err == nil && len(chosen) == 0 {
		err = errors.New("none of these programs takes part in these cases")
	}
	return chosen, err
}

func checkKnown(what string, names, known []string) error {
	for _, name := range names {
		if !slices.Contains(known, name) {
			return fmt.Errorf("there is no %s %q; choose from %v", what, name, slices.Compact(slices.Sorted(slices.Values(known))))
		}
	}
	return nil
}
