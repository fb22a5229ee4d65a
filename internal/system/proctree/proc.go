package proctree

import (
	"os"
	"strconv"
	"strings"
)

// The kernel's PF_EXITING, PF_FORKNOEXEC and PF_SIGNALED.
const (
	exiting           = 0x4
	forkedWithoutExec = 0x40
	killedBySignal    = 0x400
)

// A stat has some fields of proc_pid_stat(5). It is zero for a process that is gone.
type stat struct {
	zombie                         bool
	flags, threads, pendingSignals int64
}

func readStat(pid int) stat {
	// These count from the field after the name, which may have spaces.
	const state, flags, threads, pending = 0, 6, 17, 28
	text := read(procPath(pid, "stat"))
	fields := strings.Fields(text[strings.LastIndexByte(text, ')')+1:])
	if len(fields) <= pending {
		return stat{}
	}
	return stat{fields[state] == "Z", number(fields[flags]), number(fields[threads]), number(fields[pending])}
}

func procPath(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

// read returns "" for a file that cannot be read, since a process may end at any time.
func read(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

// numbersIn lists the entries of a directory that are numbers.
func numbersIn(dir string) (numbers []int) {
	entries, _ := os.ReadDir(dir) // The process may have ended.
	for _, entry := range entries {
		if n, err := strconv.Atoi(entry.Name()); err == nil {
			numbers = append(numbers, n)
		}
	}
	return numbers
}

// number is 0 for text that is not one.
func number(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
}

// field returns the number on the line that starts with name, or 0. The first line is not searched.
func field(text, name string) int64 {
	_, rest, _ := strings.Cut(text, "\n"+name)
	for word := range strings.FieldsSeq(rest) {
		return number(word)
	}
	return 0
}
