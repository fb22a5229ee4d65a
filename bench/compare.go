//go:build linux

package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
)

type bench struct {
	home     string
	size     uint64
	runs     int
	progress io.Writer
}

// compare lets the peers take turns, so that a machine whose speed drifts treats them alike.
func (b bench) compare(ctx context.Context, c benchCase, in string) (rows []row, err error) {
	if c.group == incrementalGroup {
		return b.compareIncremental(ctx, c, in)
	}
	var first digest
	for round := range b.runs * max(c.moreRuns, 1) {
		for i, p := range c.peers {
			if p.slow && round > 0 {
				continue
			}
			spent, output, err := b.runOnce(ctx, c, p, in)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", p.name, err)
			}
			fmt.Fprintf(b.progress, "%s, run %d: %s took %.2f s\n", c.name, round+1, p.name, spent.wall.Seconds())
			first = cmp.Or(first, output)
			if output != first {
				return nil, fmt.Errorf("the outputs differ: %s wrote %v, but %s wrote %v", c.peers[0].name, first, p.name, output)
			}
			if round == 0 {
				rows = append(rows, row{name: c.name, input: b.describeInput(c, in), peer: p.name})
			}
			rows[i].runs = append(rows[i].runs, spent)
		}
	}
	return rows, nil
}

func (b bench) runOnce(ctx context.Context, c benchCase, p peer, in string) (cost, digest, error) {
	dir, err := os.MkdirTemp(b.home, "run-")
	if err != nil {
		return cost{}, digest{}, err
	}
	defer os.RemoveAll(dir)
	at := places{home: b.home, tasks: c.tasks, in: in, out: filepath.Join(dir, "out"), scratch: filepath.Join(dir, "scratch")}
	if at.files, err = parts(in); err == nil {
		err = errors.Join(warmPageCache(c, at), os.Mkdir(at.out, 0o755), os.Mkdir(at.scratch, 0o755))
	}
	if err != nil {
		return cost{}, digest{}, err
	}

	var log bytes.Buffer
	spent, err := measure(b.newCommand(ctx, dir, p.argv(at), &log))
	if err == nil && p.ownTime != nil {
		spent.wall, err = leastTime(p.ownTime, log.String())
	}
	if err != nil {
		return cost{}, digest{}, fmt.Errorf("%w\n%s", err, &log)
	}
	if c.tasks > 0 {
		return spent, digest{}, nil
	}
	if c.byRegion {
		output, err := digestOfRegions(ctx, at)
		return spent, output, err
	}
	if c.writesJSON {
		output, err := digestOfJSON(at.out)
		return spent, output, err
	}
	if c.packsFiles {
		output, err := digestOfPacked(at.out)
		return spent, output, err
	}
	output, err := digestOf(at.out, c.ordered, len(c.tables) > 0)
	return spent, output, err
}

// newCommand returns one that has its scratch files and Sheaf's state in a run's directory.
func (b bench) newCommand(ctx context.Context, dir string, argv []string, log io.Writer) *exec.Cmd {
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Env = append(os.Environ(), "LC_ALL=C", "TMPDIR="+filepath.Join(dir, "scratch"), "XDG_STATE_HOME="+filepath.Join(dir, "state"),
		"SHEAF_CLUSTER=")
	cmd.Dir, cmd.Stdout, cmd.Stderr = filepath.Join(b.home, "bin"), log, log
	return cmd
}

// warmPageCache reads all of a case's input.
func warmPageCache(c benchCase, at places) error {
	files := slices.Concat(at.files, smallFiles(at.in))
	for _, table := range c.tables[min(1, len(c.tables)):] {
		more, err := parts(at.table(table))
		if err != nil {
			return err
		}
		files = slices.Concat(files, more)
	}
	return copyFiles(io.Discard, files)
}

func leastTime(pattern *regexp.Regexp, log string) (least time.Duration, err error) {
	for _, match := range pattern.FindAllStringSubmatch(log, -1) {
		took, err := time.ParseDuration(match[1] + "s")
		if err != nil {
			return 0, err
		}
		least = min(cmp.Or(least, took), took)
	}
	if least == 0 {
		return 0, errors.New("it reported no time")
	}
	return least, nil
}

func (b bench) describeInput(c benchCase, in string) string {
	if c.tasks > 0 {
		return humanize.Comma(int64(c.tasks)) + " tasks"
	}
	if c.packsFiles {
		return humanize.Comma(int64(len(smallFiles(in)))) + " files"
	}
	if len(c.tables) == 0 {
		return humanize.IBytes(b.inputSize(c))
	}
	// A table is made with so many rows, and not so many bytes.
	var size uint64
	files, _ := parts(in) // A run has just read them.
	for _, file := range files {
		if info, err := os.Stat(file); err == nil {
			size += uint64(info.Size())
		}
	}
	return humanize.IBytes(size)
}
