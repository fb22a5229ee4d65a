//go:build linux

package main

import (
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strconv"

	"github.com/cespare/xxhash/v2"
)

const (
	smallFile = 4 << 10
	packOne   = `gzip <"$1" >"$2.gz"`
)

// gzipEach is a case that compresses so many small files for each GiB of the size that was asked for.
func gzipEach(name string, files float64, peers ...peer) benchCase {
	return benchCase{
		group: "each", name: name, data: "text", scale: files * smallFile / (1 << 30), packsFiles: true, peers: peers,
		derive: `cat "$@" | split -d -a 7 -b ` + strconv.Itoa(smallFile) + ` - file-`,
	}
}

var (
	sheafEach   = eachWith(packOne)
	xargs       = script("xargs", `cd "$IN"; ls | xargs -P2 -I{} bash -c '`+packOne+`' bash {} "$OUT"/{}`)
	gnuParallel = script("parallel", `PATH=$PWD/../parallel/bin:$PATH; cd "$IN"
		ls | PARALLEL_HOME=$TMPDIR parallel --will-cite -j2 'gzip <{} >"$OUT"/{}.gz'`)
)

func eachWith(command string) peer {
	return peer{name: "sheaf", argv: func(p places) []string {
		return []string{"./sheaf", "each", command, "-i", p.in, "-o", p.out, "--slots", "2"}
	}}
}

// smallFiles lists the input or the output of gzipEach.
func smallFiles(dir string) []string {
	paths, _ := filepath.Glob(filepath.Join(dir, "file-*")) // With none, the output is refused as empty.
	return paths
}

// digestOfPacked covers the names of an output's files, and their text.
func digestOfPacked(dir string) (digest, error) {
	d := &digester{ordered: true, line: xxhash.New()}
	for _, path := range smallFiles(dir) {
		_, _ = io.WriteString(d, filepath.Base(path)+"\n") // It never fails.
		if err := unpack(d, path); err != nil {
			return digest{}, err
		}
	}
	if d.lines == 0 {
		return digest{}, errors.New("the output is empty")
	}
	return d.digest, nil
}

func unpack(to io.Writer, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	text, err := gzip.NewReader(file)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, text)
	return err
}
