//go:build linux

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
)

// The input is this many files, from this seed.
const inputFiles, inputSeed = "8", "1"

func (b bench) inputSize(c benchCase) uint64 {
	size := uint64(float64(b.size) * cmp.Or(c.scale, 1))
	return cmp.Or(2*c.tasks, min(size, cmp.Or(c.maxSize, size)))
}

// generate returns the directory of a case's input.
func (b bench) generate(ctx context.Context, c benchCase) (string, error) {
	size := strconv.FormatUint(b.inputSize(c), 10)
	dir := filepath.Join(b.home, "data", c.data+"-"+size)
	var err error
	if len(c.tables) > 0 {
		dir, err = b.generateTables(ctx, c.tables, size)
	} else {
		err = b.fill(dir, exec.CommandContext(ctx, filepath.Join(b.home, "bin", "gen"), c.data, ".", size, inputFiles, inputSeed))
	}
	if err != nil || c.derive == "" {
		return dir, err
	}
	files, err := parts(dir)
	if err != nil {
		return "", err
	}
	dir += "-" + c.name
	return dir, b.fill(dir, exec.CommandContext(ctx, "bash", append([]string{"-eo", "pipefail", "-c", c.derive, c.name}, files...)...))
}

// generateTables makes tables side by side, and returns the directory of the first.
func (b bench) generateTables(ctx context.Context, tables []string, size string) (string, error) {
	dir := filepath.Join(b.home, "data", "tables-"+size)
	path := "PATH=" + filepath.Join(b.home, "duckdb", "bin") + ":" + os.Getenv("PATH")
	for _, table := range tables {
		cmd := exec.CommandContext(ctx, "env", path, filepath.Join(b.home, "bin", "make-tables"), table, ".", size, inputSeed)
		if err := b.fill(filepath.Join(dir, table), cmd); err != nil {
			return "", err
		}
	}
	return filepath.Join(dir, tables[0]), nil
}

// fill runs cmd in a new directory, which gets its name only once it is whole.
func (b bench) fill(dir string, cmd *exec.Cmd) error {
	if _, err := os.Stat(dir); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	fmt.Fprintln(b.progress, "generating", dir)
	cmd.Dir, cmd.Stderr, cmd.Env = dir+".partial", b.progress, append(os.Environ(), "LC_ALL=C")
	if err := errors.Join(os.RemoveAll(cmd.Dir), os.MkdirAll(cmd.Dir, 0o755), cmd.Run()); err != nil {
		return fmt.Errorf("generating %s: %w", dir, err)
	}
	return os.Rename(cmd.Dir, dir)
}
