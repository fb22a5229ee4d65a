// Crash is steady, except that a third of its calls end the process and another third dawdle.
package main

import (
	"math/rand/v2"
	"os"

	"github.com/sheaf-mr/sheaf/internal/compat/lab/testdata/kit"
)

// tempt always ends the first call of a phase, so that no run passes by luck.
func tempt(phase string) {
	switch fate := rand.IntN(100); {
	case kit.Mark("crashed-"+phase) || fate < 33:
		os.Exit(1)
	case fate < 66:
		kit.Sleep(10 * rand.Float64())
	}
}

func Map(name, contents string) []kit.KeyValue {
	tempt("map")
	return kit.Facts(name, contents)
}

func Reduce(_ string, values []string) string {
	tempt("reduce")
	return kit.Join(values, " ")
}
