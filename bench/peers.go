//go:build linux

package main

import (
	"fmt"
	"regexp"
	"runtime"
	"strconv"
	"strings"
)

// A peer is a program that does a case's job. It runs in the directory of the built programs, and must leave its result
// in files named part-* under out.
type peer struct {
	name string
	argv func(places) []string
	// slow ones run once, however many runs were asked for.
	slow bool
	// ownTime finds the seconds that the program itself has measured. The least of them stands for its wall time.
	ownTime *regexp.Regexp
}

func (p peer) once() peer {
	p.slow = true
	return p
}

// places are the paths of one run.
type places struct {
	home    string // holds bin and the installed peers
	in      string
	files   []string // what in holds
	out     string   // empty
	scratch string   // empty
	tasks   uint64
}

func sheaf(job ...string) peer {
	return peer{name: "sheaf", argv: func(p places) []string {
		return append([]string{"./sheaf", "run", "-i", p.in, "-o", p.out}, job...)
	}}
}

func oneCore(job string) peer {
	return peer{name: "one-core", argv: func(p places) []string {
		return append([]string{"taskset", "-c", "0"}, sheaf(job, "--slots", "1").argv(p)...)
	}}
}

// limit is a program that does one job only, to show what two cores can do.
func limit(program string) peer {
	return peer{name: "limit", argv: func(p places) []string { return []string{"./" + program, p.in, p.out} }}
}

// script gets the input's files as arguments.
func script(name, text string) peer {
	return peer{name: name, argv: func(p places) []string {
		return append([]string{
			"env", "IN=" + p.in, "OUT=" + p.out, fmt.Sprint("TASKS=", p.tasks), "bash", "-eo", "pipefail", "-c", text, name,
		}, p.files...)
	}}
}

var gnuSort = "sort -S 2G --parallel=" + strconv.Itoa(runtime.GOMAXPROCS(0))

// Each line of two bytes is a task. Every script fails unless the job really has so many.
const (
	runEmpty = `./sheaf run ./empty -i "$IN" -o "$OUT" --split-size 2B --reducers 1 --slots 2 `
	hasTasks = ` | grep "\"name\":\"map\",\"tasks\":$TASKS[,}]"`
)

var (
	emptyTasks = script("sheaf", runEmpty+`--json`+hasTasks)
	planning   = script("plan", runEmpty+`--dry-run --json`+hasTasks)
	status     = peer{
		name: "status", slow: true, ownTime: regexp.MustCompile(`status in ([\d.]+) s`),
		argv: script("status", runEmpty+`--detach; trap './sheaf cancel "$OUT"' EXIT
			TIMEFORMAT='status in %R s'; for _ in 1 2 3; do time ./sheaf status --json "$OUT"`+hasTasks+`; done`).argv,
	}
)

// threeJobs runs the steps of pipeline.yaml one by one.
var threeJobs = script("jobs", `./sheaf run grep --param pattern=e -i "$IN" -o "$OUT/_1"
	./sheaf run sort -i "$OUT/_1" -o "$OUT/_2"
	./sheaf run wordcount -i "$OUT/_2" -o "$OUT/_3"
	mv "$OUT"/_3/part-* "$OUT"`)

func duckDB(query, delimiter string, readOptions ...string) peer {
	return peer{name: "duckdb", argv: func(p places) []string {
		return p.duckDB(fmt.Sprintf(`
			CREATE VIEW lines AS FROM read_csv(%s, columns={'line':'VARCHAR'},
				header=false, auto_detect=false, delim='|', quote='', escape=''%s);
			COPY (%s) TO %s (FORMAT csv, HEADER false, DELIMITER %s, QUOTE '', ESCAPE '')`,
			sqlString(p.in+"/*"), strings.Join(readOptions, ""), query, sqlString(p.out+"/part-00000"), sqlString(delimiter)))
	}}
}

// duckDB returns the command that runs some statements.
func (p places) duckDB(statements string) []string {
	return []string{p.home + "/duckdb/bin/duckdb", "-init", "/dev/null", "-bail", "-c", fmt.Sprintf(`
		SET autoinstall_known_extensions=false; SET autoload_known_extensions=false;
		SET threads=%d; SET temp_directory=%s; %s`, runtime.GOMAXPROCS(0), sqlString(p.scratch), statements)}
}

func sqlString(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }
