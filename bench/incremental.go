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
	"slices"
	"syscall"

	"github.com/cespare/xxhash/v2"
	"github.com/dustin/go-humanize"
)

// An incremental case has one peer, whose command runs as it is and with --incremental.

const (
	// hundredLogs repeats the eight files, since to compress a hundred would take minutes.
	hundredLogs = `printf '%s\n' "$@" | xargs -P2 -I{} sh -c 'gzip -1 <"$1" >"_${1##*/}"' sh {}
		for n in {100..199}; do cp _part-0000$((n % 8)) part-$n.gz; done; rm _part-*`
	hundredTables = `cat "$@" >_all; split -d -n l/100 --additional-suffix .jsonl _all part-; rm _all`
	// numpyPython is an interpreter that has NumPy, as seen from the directory of the built programs.
	numpyPython = "../numpy/bin/python"
)

var incrementalCases = []benchCase{
	{name: "incremental-logs", data: "logs", scale: 0.5, derive: hundredLogs, peers: []peer{
		sheaf("--mapper", "cut -d' ' -f7", "--aggregate", "count"),
	}},
	{
		name: "incremental-each", data: "text", scale: 0.25, packsFiles: true, peers: []peer{eachWith(`gzip -9 <"$1" >"$2.gz"`)},
		derive: `cat "$@" >_all; split -d -a 3 -n 500 _all file-; rm _all`,
	},
	gzipEach("incremental-each-5k", 5000, sheafEach),
	{
		name: "incremental-dedup", tables: []string{"documents"}, scale: 1.0 / 16, derive: hundredTables, results: []string{"clean", "dropped"},
		peers: []peer{sheaf("dedup/dedup.py", "--python", numpyPython)},
	},
	{
		name: "incremental-100k", data: "text", scale: 100_000 * 256.0 / (1 << 30), nothingNew: true, peers: []peer{sheaf("wordcount")},
		derive: `cat "$@" | split -d -a 7 -b 256 - file-`,
	},
}

const incrementalGroup = "incremental"

func inGroup(group string, cases []benchCase) []benchCase {
	for i := range cases {
		cases[i].group = group
	}
	return cases
}

// A trial is one round of an incremental case, in a directory of its own.
type trial struct {
	bench
	c   benchCase
	at  places
	dir string
	// spent has the cost of each run, by its name.
	spent map[string]cost
	// output is what every run must write.
	output digest
}

// compareIncremental is compare for an incremental case. The second row is the one that the targets are relative to.
func (b bench) compareIncremental(ctx context.Context, c benchCase, in string) (rows []row, err error) {
	names := []string{"first", "plain", "next"}
	if c.nothingNew {
		names = []string{"nothing-new", "list"}
	}
	files, size, err := listInput(in)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		rows = append(rows, row{name: c.name, peer: name, input: humanize.Comma(int64(len(files))) + " files, " + humanize.IBytes(size)})
	}
	for range b.runs {
		t := &trial{bench: b, c: c, spent: map[string]cost{}}
		if err := t.run(ctx, files); err != nil {
			return nil, err
		}
		for i, name := range names {
			rows[i].runs = append(rows[i].runs, t.spent[name])
		}
	}
	return slices.DeleteFunc(rows, func(r row) bool { return len(r.runs) == 0 }), nil
}

func listInput(in string) (files []string, size uint64, err error) {
	entries, err := os.ReadDir(in)
	for _, entry := range entries {
		info, err := entry.Info()
		if err != nil {
			return nil, 0, err
		}
		files, size = append(files, filepath.Join(in, entry.Name())), size+uint64(info.Size())
	}
	return files, size, err
}

func (t *trial) run(ctx context.Context, files []string) (err error) {
	if t.dir, err = os.MkdirTemp(t.home, "run-"); err != nil {
		return err
	}
	defer os.RemoveAll(t.dir)
	t.at = places{home: t.home, in: filepath.Join(t.dir, "in"), scratch: filepath.Join(t.dir, "scratch")}
	err = errors.Join(os.Mkdir(t.at.in, 0o755), os.Mkdir(t.at.scratch, 0o755), t.link(files), copyFiles(io.Discard, files))
	if err == nil {
		err = t.timeSheaf(ctx, "first", "out", "--incremental")
	}
	switch {
	case err != nil:
		return err
	case t.c.nothingNew:
		return errors.Join(t.timeSheaf(ctx, "nothing-new", "out", "--incremental"),
			t.time(ctx, "list", "find", t.at.in, "-fprintf", os.DevNull, "%p %s %T@\n"))
	}
	return errors.Join(t.timeSheaf(ctx, "plain", "plain"), t.timeNext(ctx, files))
}

// timeNext has the output made without every hundredth file, and then adds those. So all timed runs have the same input.
func (t *trial) timeNext(ctx context.Context, files []string) error {
	var added []string
	for hundred := range slices.Chunk(files, 100) {
		file := hundred[len(hundred)/2]
		added = append(added, file)
		if err := os.Remove(filepath.Join(t.at.in, filepath.Base(file))); err != nil {
			return err
		}
	}
	if err := t.time(ctx, "the run without them", t.command("out", "--incremental")...); err != nil {
		return err
	}
	if err := t.link(added); err != nil {
		return err
	}
	return t.timeSheaf(ctx, "next", "out", "--incremental")
}

func (t *trial) link(files []string) error {
	for _, file := range files {
		if err := os.Link(file, filepath.Join(t.at.in, filepath.Base(file))); err != nil {
			return err
		}
	}
	return nil
}

func (t *trial) command(output string, flags ...string) []string {
	t.at.out = filepath.Join(t.dir, output)
	return append(t.c.peers[0].argv(t.at), flags...)
}

func (t *trial) time(ctx context.Context, name string, argv ...string) (err error) {
	syscall.Sync() // so that no run pays for what the one before has written
	var log bytes.Buffer
	if t.spent[name], err = measure(t.newCommand(ctx, t.dir, argv, &log)); err != nil {
		return fmt.Errorf("%s: %w\n%s", name, err, &log)
	}
	fmt.Fprintf(t.progress, "%s: %s took %.2f s\n", t.c.name, name, t.spent[name].wall.Seconds())
	return nil
}

// timeSheaf also checks the output.
func (t *trial) timeSheaf(ctx context.Context, name, output string, flags ...string) error {
	if err := t.time(ctx, name, t.command(output, flags...)...); err != nil {
		return err
	}
	written, err := t.digest(ctx)
	t.output = cmp.Or(t.output, written)
	if err == nil && written != t.output {
		err = fmt.Errorf("the outputs differ: first wrote %v, but %s wrote %v", t.output, name, written)
	}
	return err
}

func (t *trial) digest(ctx context.Context) (digest, error) {
	switch {
	case t.c.packsFiles:
		return digestOfPacked(t.at.out)
	case t.c.results == nil:
		return digestOf(t.at.out, false, false)
	}
	d := &digester{line: xxhash.New()}
	var err error
	for _, result := range t.c.results {
		cat := exec.CommandContext(ctx, filepath.Join(t.home, "bin", "sheaf"), "cat", filepath.Join(t.at.out, result))
		cat.Stdout, cat.Stderr = d, t.progress
		err = errors.Join(err, cat.Run())
	}
	return d.result(err)
}
