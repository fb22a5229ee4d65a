// Steady gives the output that crash must match.
package main

import (
	"github.com/sheaf-mr/sheaf/internal/compat/lab/testdata/kit"
)

func Map(name, contents string) []kit.KeyValue { return kit.Facts(name, contents) }

func Reduce(_ string, values []string) string { return kit.Join(values, " ") }
