// Package builtin holds the jobs that `sheaf run` knows by name. They use nothing that a user's job cannot.
package builtin

import "github.com/sheaf-mr/sheaf/mr"

// Jobs holds the built-in jobs by name.
var Jobs = map[string]mr.Job{"wordcount": wordcount, "sort": sort, "grep": grep}

var wordcount = mr.Job{Name: "wordcount", Steps: []mr.Step{{
	Blocks: true,
	Map: func(t *mr.Task, rec mr.Record) error {
		for word := range mr.Words(rec.Value) {
			t.EmitInt(word, 1)
		}
		return nil
	},
	Combine: mr.Sum,
	Reduce:  mr.Sum,
}}}

// With no Map and no Reduce, lines pass unchanged, and the shuffle does all the work.
var sort = mr.Job{Name: "sort", Steps: []mr.Step{{Fields: &mr.Fields{Key: "0"}, TotalOrder: true}}}
