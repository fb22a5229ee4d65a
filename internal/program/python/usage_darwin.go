package python

import (
	"os/exec"
	"strconv"
)

// usage returns text that changes whenever a process uses the CPU, which reading does too.
func usage(pid int) string {
	times, _ := exec.Command("/bin/ps", "-o", "time=", "-p", strconv.Itoa(pid)).Output() // A failure shows no progress.
	return string(times)
}
