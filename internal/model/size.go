package model

import (
	"fmt"
	"math"
	"strconv"
)

var sizeUnits = []struct {
	name  string
	bytes int64
}{{"TiB", 1 << 40}, {"TB", 1e12}, {"GiB", 1 << 30}, {"GB", 1e9}, {"MiB", 1 << 20}, {"MB", 1e6}, {"KiB", 1 << 10}}

// exactSize writes a size as a flag takes it, in the largest unit that divides it.
func exactSize(bytes int64) string {
	for _, unit := range sizeUnits {
		if bytes != 0 && bytes%unit.bytes == 0 {
			return fmt.Sprint(bytes/unit.bytes, unit.name)
		}
	}
	return fmt.Sprint(bytes, "B")
}

// RoundedSize writes a size as a flag takes it, rounded down to a few digits.
func RoundedSize(bytes int64) string {
	const longest = len("1023MiB")
	switch exact := exactSize(bytes); {
	case len(exact) <= longest || bytes < 1<<20:
		return exact
	case bytes < 1<<30:
		return fmt.Sprint(bytes>>20, "MiB")
	}
	return strconv.FormatFloat(math.Floor(float64(bytes)/(1<<30)*10)/10, 'f', -1, 64) + "GiB"
}
