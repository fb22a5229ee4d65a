//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// A survey measures some targets. It runs each case and each Go benchmark once, however many figures come from it.
type survey struct {
	bench
	// cases have only the programs that are needed.
	cases   map[string]benchCase
	rows    memo[string, []row]
	metrics memo[goBenchmark, map[string]float64]
}

// A memo remembers what a function has returned for each key, errors included.
type memo[K comparable, V any] map[K]func() (V, error)

func (m memo[K, V]) get(key K, compute func() (V, error)) (V, error) {
	if m[key] == nil {
		value, err := compute()
		m[key] = func() (V, error) { return value, err }
	}
	return m[key]()
}

func (s *survey) rowsOf(ctx context.Context, name string) ([]row, error) {
	return s.rows.get(name, func() ([]row, error) { return s.runCase(ctx, s.cases[name]) })
}

func (s *survey) metricsOf(ctx context.Context, g goBenchmark) (map[string]float64, error) {
	return s.metrics.get(g, func() (map[string]float64, error) { return s.runGo(ctx, g) })
}

// chooseTargets returns the named ones, but for those that are named after a minus sign. With no names, it returns all
// that have a ratio to reach. The others are the "extras".
func chooseTargets(all []target, names []string) ([]target, error) {
	known := []string{"all", "extras"}
	var wanted, unwanted []string
	for _, t := range all {
		known = append(known, t.name)
	}
	for _, name := range names {
		if rest, ok := strings.CutPrefix(name, "-"); ok {
			unwanted = append(unwanted, rest)
		} else {
			wanted = append(wanted, name)
		}
	}
	return slices.DeleteFunc(slices.Clone(all), func(t target) bool {
		names := func(name string) bool { return name == t.name || name == "all" || name == "extras" && t.most == 0 }
		isWanted := slices.ContainsFunc(wanted, names) || len(wanted) == 0 && t.most > 0
		return !isWanted || slices.ContainsFunc(unwanted, names)
	}), checkKnown("target", slices.Concat(wanted, unwanted), known)
}

func newSurvey(b bench, all []benchCase, chosen []target, withChart bool) *survey {
	s := &survey{b, map[string]benchCase{}, memo[string, []row]{}, memo[goBenchmark, map[string]float64]{}}
	for _, c := range all {
		var needed []peer
		for _, p := range c.peers {
			for _, t := range chosen {
				program := timeOf{c.name, p.name}
				isOther := withChart && t.name == c.name && slices.Contains(t.others, p.name)
				if isOther || t.sheaf == program || t.peer == program {
					p.slow = p.slow || isOther && t.slowOthers
					needed = append(needed, p)
					break
				}
			}
		}
		if c.group != incrementalGroup { // Its figures are runs of its one program.
			c.peers = needed
		}
		s.cases[c.name] = c
	}
	return s
}

const targetsHeader = "| Work | Sheaf | Beside it | Ratio | Target | Result |\n|---|---|---|---|---|---|\n"

// report prints each target's row once it is known, and in the end all of them as one table. It returns the chart's panels.
func (s *survey) report(ctx context.Context, w io.Writer, chosen []target) (panels []panel, failures error) {
	table := targetsHeader
	for _, t := range chosen {
		if ctx.Err() != nil {
			break
		}
		line, err := s.judge(ctx, t)
		if err != nil {
			fmt.Fprintf(s.progress, "%s: %v\n", t.name, err)
			failures = errors.Join(failures, fmt.Errorf("%s has failed", t.name))
			line = fmt.Sprintf("| %s | | | | %s | failed |\n", t.work, t.describeMost())
		} else if t.charted {
			rows, _ := s.rowsOf(ctx, t.name) // judge has had any error.
			panels = append(panels, panel{strings.ReplaceAll(t.work, "`", ""), rows})
		}
		fmt.Fprint(w, line)
		table += line
	}
	var rows []row
	for _, c := range cases {
		if result := s.rows[c.name]; result != nil {
			more, _ := result()
			rows = append(rows, more...)
		}
	}
	fmt.Fprintln(w)
	failures = errors.Join(failures, ctx.Err(), s.printRows(w, rows))
	fmt.Fprint(w, "\n", table)
	return panels, failures
}

// judge returns a target's line of the table.
func (s *survey) judge(ctx context.Context, t target) (string, error) {
	ours, err := t.sheaf.read(ctx, s)
	if err != nil {
		return "", err
	}
	theirs, err := t.peer.read(ctx, s)
	if err != nil {
		return "", err
	}
	ratio, result := ours.value/theirs.value, ""
	if t.most > 0 {
		result = "missed"
		if ratio <= t.most {
			result = "met"
		}
	}
	work, source := t.work, theirs.source
	if ours.input != "" {
		work += ", " + ours.input
	}
	if theirs.input != ours.input {
		source += " on " + theirs.input
	}
	return fmt.Sprintf("| %s | %s %s | %s: %s %s | %.2f | %s | %s |\n",
		work, threeDigits(ours.value), ours.unit, source, threeDigits(theirs.value), theirs.unit, ratio, t.describeMost(), result), nil
}

func (t target) describeMost() string {
	if t.most == 0 {
		return "none"
	}
	return fmt.Sprint(t.most)
}

// prepare makes the inputs and builds the benchmarks, so that a later run has only to measure.
func (s *survey) prepare(ctx context.Context, chosen []target) (failures error) {
	for _, t := range chosen {
		for _, f := range []figure{t.sheaf, t.peer} {
			var err error
			switch f := f.(type) {
			case timeOf:
				_, err = s.rowsOf(ctx, f.benchCase)
			case metricOf:
				_, err = s.metricsOf(ctx, f.goBenchmark)
			}
			failures = errors.Join(failures, err)
		}
	}
	return failures
}
