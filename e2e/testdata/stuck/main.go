// Stuck's reduce never gets past the key "hot".
package main

import (
	"iter"
	"log"

	"github.com/sheaf-mr/sheaf/mr"
)

func main() {
	mr.Main(mr.Job{Name: "stuck", Steps: []mr.Step{{
		Map: func(t *mr.Task, rec mr.Record) error {
			t.Emit(rec.Value, nil)
			return nil
		},
		Reduce: func(t *mr.Task, key []byte, _ iter.Seq[[]byte]) error {
			if string(key) == "hot" {
				log.Println("this is hot")
				<-t.Context().Done()
			}
			return nil
		},
	}}})
}
