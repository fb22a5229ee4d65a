// Package kit is what the test plugins share. Like the lab's plugins, they import nothing of Sheaf's.
package kit

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
	"unicode"
)

// KeyValue is a type that the hosts cannot name.
type KeyValue struct {
	Key   string
	Value string
}

// quick shortens every sleep.
var quick = os.Getenv("LAB_QUICK") != ""

// Sleep sleeps for as many of the lab's seconds.
func Sleep(seconds float64) {
	if quick {
		seconds /= 10
	}
	time.Sleep(time.Duration(seconds * float64(time.Second)))
}

// Words returns the maximal runs of letters.
func Words(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) })
}

// Join sorts values and joins them.
func Join(values []string, separator string) string {
	return strings.Join(slices.Sorted(slices.Values(values)), separator)
}

// Mark makes the file mr-worker-NAME, and reports whether it is new.
func Mark(name string) bool {
	file, err := os.OpenFile("mr-worker-"+name, os.O_CREATE|os.O_EXCL, 0o666)
	return err == nil && file.Close() == nil
}

// Marks returns what follows a prefix in the names of marks.
func Marks(prefix string) (rests []string) {
	names, _ := filepath.Glob("mr-worker-" + prefix + "*")
	for _, name := range names {
		rests = append(rests, strings.TrimPrefix(name, "mr-worker-"+prefix))
	}
	return rests
}

var calls int

// Tally leaves one more mark at each call.
func Tally(prefix string) {
	calls++
	Mark(fmt.Sprintf("%s%d-%d", prefix, os.Getpid(), calls))
}

// Probe returns how many live processes are in a probe of this phase. A short sleep could be over before a second
// worker has started, so quick probes wait until two processes have seen each other.
func Probe(phase string) string {
	pid := strconv.Itoa(os.Getpid())
	Mark(phase + "-" + pid)
	defer os.Remove("mr-worker-" + phase + "-" + pid)
	most := alive(phase)
	for quick {
		if most > 1 {
			Mark("met-" + pid)
		}
		if len(Marks("met-")) > 1 {
			break
		}
		time.Sleep(20 * time.Millisecond)
		most = max(most, alive(phase))
	}
	Sleep(1)
	return strconv.Itoa(most)
}

func alive(phase string) (n int) {
	for _, text := range Marks(phase + "-") {
		if pid, err := strconv.Atoi(text); err == nil && syscall.Kill(pid, 0) == nil {
			n++
		}
	}
	return n
}

// Facts is the map of the crash test.
func Facts(name, contents string) []KeyValue {
	return []KeyValue{{"a", name}, {"b", strconv.Itoa(len(name))}, {"c", strconv.Itoa(len(contents))}, {"d", "barley"}}
}
