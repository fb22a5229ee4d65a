// Command fragile emits and counts each line, and only then fails as the line says.
package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/sheaf-mr/sheaf/mr"
)

func main() {
	mr.Main(mr.Job{
		Name:   "fragile",
		Params: []mr.Param{{Name: "once"}, {Name: "files"}},
		Steps:  []mr.Step{{Map: emitAndFail, MapOnly: true}},
	})
}

func emitAndFail(t *mr.Task, r mr.Record) error {
	t.Emit(r.Value, nil)
	t.Count("lines", "seen", 1)
	line := string(r.Value)
	if t.Param("files") != "" {
		dir, err := t.OutputDir()
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, line), nil, 0o666); err != nil {
			return err
		}
	}
	if once := t.Param("once"); once != "" && os.Mkdir(once+line, 0o777) != nil {
		return nil
	}
	switch line {
	case "error":
		return fmt.Errorf("cannot use %s", t.Path("table"))
	case "panic":
		panic(errors.New("out of range"))
	case "exit":
		os.Exit(3)
	case "stall":
		time.Sleep(time.Hour)
	}
	return nil
}
