//go:build linux

package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// A figure is one side of a target.
type figure interface {
	read(context.Context, *survey) (reading, error)
}

// A reading is what a figure has come to. source says whose it is, and input on what, if its target does not.
type reading struct {
	value               float64
	unit, source, input string
}

// timeOf is the median wall time of one of a case's programs.
type timeOf struct{ benchCase, program string }

func (t timeOf) read(ctx context.Context, s *survey) (reading, error) {
	rows, err := s.rowsOf(ctx, t.benchCase)
	if err != nil {
		return reading{}, err
	}
	i := slices.IndexFunc(rows, func(r row) bool { return r.peer == t.program })
	if i < 0 {
		return reading{}, fmt.Errorf("%s has not run %s", t.benchCase, t.program)
	}
	return reading{rows[i].median(wall), "s", displayName(t.program), rows[i].input}, nil
}

// metricOf is one of the metrics that a Go benchmark reports.
type metricOf struct {
	goBenchmark
	metric, unit string
}

func (m metricOf) read(ctx context.Context, s *survey) (reading, error) {
	metrics, err := s.metricsOf(ctx, m.goBenchmark)
	if err != nil {
		return reading{}, err
	}
	value, ok := metrics[m.metric]
	if !ok {
		return reading{}, fmt.Errorf("%s has not reported %s", m.pattern, m.metric)
	}
	return reading{value: value, unit: m.unit, source: strings.TrimSpace("Sheaf " + m.revision)}, nil
}
