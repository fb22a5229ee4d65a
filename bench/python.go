//go:build linux

package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/cespare/xxhash/v2"
)

// The programs of the Python cases call the functions of peers/work.py in the same interpreter, and write JSON Lines.

// python is that interpreter, as seen from the directory of the built programs.
const python = "../python/bin/python"

func sheafPython(job string) peer { return sheaf("sheaf_jobs.py:"+job, "--python", python) }

// pythonPeer runs an engine of peers/python_peers.py, which makes the output's directory itself.
func pythonPeer(engine, job string) peer {
	return script(engine, fmt.Sprintf(`rmdir "$OUT"
		SPARK_LOCAL_DIRS=$TMPDIR exec "$PWD/%s" python_peers.py %s %s "$IN" "$OUT"`, python, engine, job))
}

func pythonEngines(job string) []peer {
	return []peer{sheafPython(job), pythonPeer("pool", job), pythonPeer("pyspark", job).once(), pythonPeer("dask", job).once()}
}

// digestOfJSON leaves out the spaces between tokens, which Python writes and Sheaf does not.
func digestOfJSON(dir string) (digest, error) {
	d := &digester{line: xxhash.New()}
	files, err := parts(dir)
	for _, file := range files {
		err = errors.Join(err, d.addJSONLines(file))
	}
	return d.result(err)
}

func (d *digester) addJSONLines(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	var compact bytes.Buffer
	lines := bufio.NewScanner(file)
	for lines.Scan() {
		if err := json.Compact(&compact, lines.Bytes()); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		compact.WriteByte('\n')
		_, _ = compact.WriteTo(d) // it never fails
	}
	return lines.Err()
}
