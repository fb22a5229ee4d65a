// Earlyexit leaves most workers with nothing to do while two keys are reduced.
package main

import (
	"strconv"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/compat/lab/testdata/kit"
)

func Map(name, _ string) []kit.KeyValue { return []kit.KeyValue{{Key: name, Value: "1"}} }

func Reduce(name string, values []string) string {
	if strings.Contains(name, "sherlock") || strings.Contains(name, "tom") {
		kit.Sleep(3)
	}
	return strconv.Itoa(len(values))
}
