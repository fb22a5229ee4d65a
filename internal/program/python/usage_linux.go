package python

import (
	"fmt"
	"os"
	"strings"
)

// usage returns text that changes whenever a process uses the CPU or reads, or a child of its that has done so ends.
func usage(pid int) string {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)) // What cannot be read shows no progress.
	io, _ := os.ReadFile(fmt.Sprintf("/proc/%d/io", pid))
	bytesRead, _, _ := strings.Cut(string(io), "\n")
	// After the name come the state and eight more fields, then the major faults and the CPU times.
	const majorFaults, afterTimes = 9, 15
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	if len(fields) < afterTimes {
		return bytesRead
	}
	return fmt.Sprint(bytesRead, fields[majorFaults:afterTimes])
}
