// Gojob lists each key's records, and logs its tasks as the other jobs of the histories do.
package main

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"os"
	"time"

	"github.com/sheaf-mr/sheaf/mr"
)

// edition is set by the linker.
var edition string

func main() {
	mr.Main(mr.Job{Name: "gojob", Params: []mr.Param{{Name: "mark"}}, Steps: []mr.Step{{Map: byKey, Reduce: list}}})
}

func byKey(t *mr.Task, rec mr.Record) error {
	fields := bytes.Split(rec.Value, []byte(","))
	t.Count("c", "lines", 1)
	t.Emit(fields[1], fmt.Append(nil, string(rec.Value), edition, t.Param("mark")))
	return note(t, string(fields[0]))
}

func list(t *mr.Task, key []byte, records iter.Seq[[]byte]) error {
	var all []byte
	for record := range records {
		all = append(append(all, record...), ' ')
	}
	t.Emit(key, all)
	return note(t, "later")
}

func note(t *mr.Task, tag string) error {
	box := os.Getenv("BOX")
	log, err := os.OpenFile(box+"/log", os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(log, tag, t.Name())
	for exists(box + "/hold-" + tag) {
		time.Sleep(20 * time.Millisecond)
	}
	return errors.Join(err, log.Close())
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
