//go:build linux

package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/cespare/xxhash/v2"
)

// A digest stands for an output, however that is cut into parts.
type digest struct{ lines, bytes, hash uint64 }

func (d digest) String() string {
	return fmt.Sprintf("%d lines in %d bytes (hash %016x)", d.lines, d.bytes, d.hash)
}

// digester adds up the hashes of lines, so that their order counts only if it is mixed in.
type digester struct {
	digest
	ordered bool
	line    *xxhash.Digest
	// inHeader is set while the first line of a part is being passed over.
	inHeader bool
}

func (d *digester) Write(p []byte) (int, error) {
	for text := range bytes.Lines(p) {
		if d.inHeader {
			d.inHeader = text[len(text)-1] != '\n'
			continue
		}
		d.bytes += uint64(len(text))
		_, _ = d.line.Write(text) // it never fails
		if text[len(text)-1] != '\n' {
			break
		}
		d.lines++
		d.hash += d.line.Sum64()
		if d.ordered {
			d.line.ResetWithSeed(d.lines)
		} else {
			d.line.Reset()
		}
	}
	return len(p), nil
}

func digestOf(dir string, ordered, hasHeaders bool) (digest, error) {
	d := &digester{ordered: ordered, line: xxhash.New()}
	files, err := parts(dir)
	for _, file := range files {
		d.inHeader = hasHeaders
		err = errors.Join(err, copyFiles(d, []string{file}))
	}
	return d.result(err)
}

func (d *digester) result(err error) (digest, error) {
	if err == nil && d.lines == 0 {
		err = errors.New("the output is empty")
	}
	return d.digest, err
}

// parts lists a directory's part files by name.
func parts(dir string) (paths []string, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "part-") {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths, err
}

func copyFiles(w io.Writer, paths []string) error {
	for _, path := range paths {
		f, err := os.Open(path)
		if err != nil {
			return err
		}
		_, err = io.Copy(w, f)
		f.Close()
		if err != nil {
			return err
		}
	}
	return nil
}
