package hadoop

import (
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/sheaf-mr/sheaf/internal/cli/display"
	"github.com/sheaf-mr/sheaf/internal/program/streaming"
	"github.com/sheaf-mr/sheaf/internal/testing/programtest"
)

// run returns a job's parts, joined by |, and the counters of its tasks.
func run(t *testing.T, line, input string) (string, map[string]int64, error) {
	t.Helper()
	dir := inDir(t, map[string]string{"in": "", "bare": "echo ${0##*/}\n"})
	r := mustTranslate(t, line).Request
	step := r.Steps[0]
	step.Settings.Reducers = int32(*step.Reducers)
	stages, err := programtest.Config{
		Program: streaming.Program{}, Step: step.Settings, MapOnly: *step.Reducers == 0, Reading: r.Reading,
		Input: map[string]string{"/in": input}, Directory: dir,
	}.Run(t.Context())
	if err != nil {
		return "", nil, err
	}
	var parts []string
	counters := map[string]int64{}
	for i, stage := range stages {
		for _, output := range stage {
			maps.Copy(counters, output.Result.Counters)
			if i == len(stages)-1 {
				parts = append(parts, string(output.Data))
			}
		}
	}
	return strings.Join(parts, "|"), counters, nil
}

func TestResults(t *testing.T) {
	t.Setenv("LC_ALL", "POSIX")
	const (
		lib     = "org.apache.hadoop.mapred.lib."
		show    = " -reducer 'tr \t ~'"
		mapOnly = " … -reducer NONE"
	)
	for _, c := range [][3]string{
		{mapOnly, "\uFEFFb\r\na\rc\tx\ty\n\n\xff", "b\t\na\t\nc\tx\ty\n\t\n\xff\t\n"},
		{`-mapper "printf 'b\r\na\rc'" …`, "\n", "a\t\nb\t\nc\t\n"},
		{"-D key.value.separator.in.input.line=,; -D stream.map.input.field.separator=:: -inputformat KeyValueTextInputFormat" + mapOnly,
			"a,b,c\nd\n", "a::b,c\t\nd::\t\n"},
		{"-inputformat " + lib + "NLineInputFormat" + mapOnly, "\uFEFFa\r\nb\r\rc", "0\ta\n6\tb\n8\t\n9\tc\n"},
		{"-D stream.map.input.ignoreKey=true -inputformat " + lib + "NLineInputFormat" + mapOnly, "a\n", "a\t\n"},

		{"-D stream.map.output.field.separator=.. -D stream.num.map.output.key.fields=2 …" + show, "b...c..d..e\na..z\n", "a..z~\t\nb...c~d..e\t\n"},
		{"-D stream.reduce.input.field.separator=, -D stream.reduce.output.field.separator=b -D mapred.textoutputformat.separator=> … -reducer cat",
			"abc\td\n", "a>c,d\n"},
		{"… -reducer 'wc -l' -numReduceTasks 2", "", "|"},
		{"… -combiner uniq -reducer " + lib + "IdentityReducer", "a\t1\na\t1\n", "a\t1\n"},

		{"… -numReduceTasks 3", "a\nb\nc\nd\n", "b\t\n|c\t\n|a\t\nd\t\n"},
		{"-D stream.num.map.output.key.fields=2 -D num.key.fields.for.partition=1 -D mapred.text.key.partitioner.options=-k2 " +
			"-D mapred.output.key.comparator.class=" + lib + "KeyFieldBasedComparator -D mapred.text.key.comparator.options=-k2nr " +
			"… -numReduceTasks 2 -combiner cat -partitioner " + lib + "KeyFieldBasedPartitioner",
			"a\t9\tx\nb\t1\ty\na\t10\tz\n", "b\t1\ty\n|a\t10\tz\na\t9\tx\n"},
		{"-D mapred.text.key.comparator.options=-r …", "b\na\n", "a\t\nb\t\n"},

		{"… -reducer aggregate", "longvaluesum:a:b\t+2\nlongvaluesum:a:b\t-5\nLongValueMin:m\t3\nLongValueMin:m\t20\nLongValueMax:m\t-3\nLongValueMax:m\t-20\n",
			"m\t-3\nm\t3\na:b\t-3\n"},
		{"… -reducer aggregate", "DoubleValueSum:a\t 1e7d\nDoubleValueSum:b\t.001\nDoubleValueSum:c\t-25e-11\nDoubleValueSum:d\t3\nDoubleValueSum:e\t-Infinity\n",
			"a\t1.0E7\nb\t0.001\nc\t-2.5E-10\nd\t3.0\ne\t-Infinity\n"},
		{"… -reducer aggregate", "StringValueMax:a\t\uFF01\nStringValueMax:a\t😀\nStringValueMin:b\tb\nStringValueMin:b\ta\n", "a\t\uFF01\nb\ta\n"},
		{"… -reducer aggregate", "UniqValueCount:u\tx\nUniqValueCount:u\t\nUniqValueCount:u\tx\nValueHistogram:h\tp\nValueHistogram:h\tq\t6\nValueHistogram:h\tp\n",
			"u\t2\nh\t2\t2\t6\t6\t4.0\t2.0\n"},

		{`-mapper "echo $HOME * 'a  b' ;"` + mapOnly, "\n", "$HOME * a  b ;\t\n"},
		{"-mapper bare" + mapOnly, "\n", "bare\t\n"},
		{"-mapper 'head -n 1' …", strings.Repeat("a\n", 60_000), "a\t\n"},
		{"-D stream.non.zero.exit.is.failure=false -mapper \"sh -c 'echo a; exit 127'\" …", "\n", "a\t\n"},
		{"-D a.b-c=1 -D B=property -mapper 'printenv a_b_c A B LC_ALL map_input_file mapreduce_job_maps mapred_task_is_map' " +
			"-cmdenv 'A=${a.b-c} lost B=2'" + mapOnly, "\n", "1\t\n1\t\n2\t\nPOSIX\t\nfile:/in\t\n1\t\ntrue\t\n"},
		{"… -reducer 'printenv mapreduce_task_attempt_id' -cmdenv PATH=/nowhere", "a\n", "attempt__r_000000_0\t\n"},
	} {
		if got, _, err := run(t, c[0], c[1]); got != c[2] || err != nil {
			t.Errorf("%s: got %q, %v; want %q", c[0], got, err, c[2])
		}
	}
}

func TestFailures(t *testing.T) {
	for _, c := range [][3]string{
		{"-mapper 'grep x' …", "a\n", "exit status 1"},
		{`-mapper "sh -c 'exit 141'" …`, "a\n", "exit status 141"},
		{"… -reducer false", "", "exit status 1"},
		{"-D stream.non.zero.exit.is.failure=false -mapper no-such-program …", "a\n", "neither in the task's directory nor on the PATH"},
		{"-D stream.non.zero.exit.is.failure=false -mapper false …", strings.Repeat("a\n", 1<<20), "broken pipe"},
		{`-mapper "sh -c 'touch ${mapreduce_task_output_dir#file:}/_SUCCESS'" …`, "a\n", `cannot publish "_SUCCESS"`},
		{"… -reducer aggregate", "Sum:a\t1\n", `no such function`},
		{"… -reducer aggregate", "a\t1\n", `Function:id`},
		{"… -reducer aggregate", "LongValueSum:a\t1.5\n", `whole number of 64 bits, but the key is "LongValueSum:a" and the value "1.5"`},
		{"… -reducer aggregate", "DoubleValueSum:a\tinf\n", `needs a number`},
	} {
		if _, _, err := run(t, c[0], c[1]); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s: got %v, want %s", c[0], err, c[2])
		}
	}
}

func TestCounters(t *testing.T) {
	const reports = "reporter:counter:a.b,c.d,2 \nreporter:counter:a.b,c.d,-5\nreporter:counter:g,n,1\n" +
		"reporter:counter:g,n, 1\nreporter:counter:g,n,x,1\n reporter:counter:g,n,1\nreporter:status:g,n,1\n"
	_, counters, err := run(t, `-mapper "sh -c 'cat >&2'" … -reducer "sh -c 'echo reporter:counter:no,input,1 >&2'"`, reports)
	var log strings.Builder
	PrintCounters(display.New(&log).Linef, counters, time.Date(2020, 1, 2, 3, 4, 5, 6e6, time.UTC))
	if want := "2020-01-02 03:04:05,006 INFO mapreduce.Job: Counters: 2\n\ta.b\n\t\tc.d=-3\n\tg\n\t\tn=1\n"; log.String() != want || err != nil {
		t.Errorf("got %q, %v; want %q", log.String(), err, want)
	}
}
