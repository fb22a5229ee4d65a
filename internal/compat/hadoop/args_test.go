package hadoop

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/program/streaming"
)

// inDir moves to a new directory that holds these files.
func inDir(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	t.Chdir(dir)
	for name, content := range files {
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(content), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// translate takes a line of arguments, with … for those that every job needs, and checks the job as a planner would.
func translate(t *testing.T, line string) (*Translation, error) {
	job, err := Translate(t.Context(), streaming.Words(strings.Replace(line, "…", "-input in -output out -mapper cat", 1)))
	if err != nil {
		return nil, err
	}
	t.Cleanup(job.Close)
	_, err = streaming.Program{}.Describe(job.Request.Steps[0].Settings)
	return job, err
}

func mustTranslate(t *testing.T, line string) *Translation {
	t.Helper()
	job, err := translate(t, line)
	if err != nil {
		t.Fatalf("%s: %v", line, err)
	}
	return job
}

func TestProperties(t *testing.T) {
	inDir(t, map[string]string{"in": "", "c.xml": "\uFEFF<configuration><property><name>a</name><value>1</value></property></configuration>"})
	for line, want := range map[string]string{
		"-D a=1 -Da=b=c …":                  "a=b=c",
		"-D a=1 -D a= …":                    "a=",
		"-D a=${b}${c} -D b=${d} -D d=x …":  "a=x${c}",
		"-D a=${a}${a} …":                   "a=${a}${a}",
		"-D a=1 … -jobconf a=2":             "a=2",
		"-conf c.xml -fs local -jt local …": "a=1",
		"-D a=2 -conf c.xml …":              "a=2",
		"-D mapreduce.map.memory.mb=9 …":    "mapreduce.map.memory.mb=9",
		"…":                                 "mapreduce.job.reduces=1",
		"-D mapred.reduce.tasks=3 …":        "mapreduce.job.reduces=3",
		"-D mapreduce.job.reduces=2 -D mapred.reduce.tasks=3 …":            "mapreduce.job.reduces=2",
		"-D mapreduce.job.reduces=2 … -numReduceTasks 4 -numReduceTasks 5": "mapreduce.job.reduces=4",
		"-D mapred.reduce.tasks=2 … -reducer NONE -numReduceTasks 4":       "mapred.reduce.tasks=0",
	} {
		name, value, _ := strings.Cut(want, "=")
		if got := streaming.Properties(mustTranslate(t, line).Request.Steps[0].Settings.Params).Get(name); got != value {
			t.Errorf("%s: %s is %q, want %q", line, name, got, value)
		}
	}
}

func TestRefusals(t *testing.T) {
	dir := inDir(t, map[string]string{
		"in": "", "tree/sub/a": "", "tree/_b": "", "done/_SUCCESS": "", "other/in": "", "in.gz": "",
		"unfinished/_sheaf/job/owner.json": "", "gap/_SUCCESS": "", "gap/part-00001": "",
	})
	const byFields = " … -partitioner org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner"
	for line, want := range map[string]string{
		"-input in -mapper cat":                   "-output is required",
		"… -reducer":                              "-reducer needs a value",
		"… -reducer wc -l":                        `unexpected argument "-l"`,
		"… -D a=b":                                "-D is a generic option",
		"-D a …":                                  "not name=value",
		"-libjars x.jar …":                        "-libjars is not supported",
		"… -inputreader x":                        "-inputreader is not supported",
		"… -io typedbytes":                        "-io typedbytes is not supported",
		"… -inputformat a.Seq":                    "a.Seq: Sheaf runs no Java",
		"… -reducer org.x.Sum":                    "-reducer org.x.Sum",
		"… -numReduceTasks many":                  "=many: want a whole number",
		"-D textinputformat.record.delimiter=, …": "record.delimiter=,: not supported",
		"-D mapred.max.map.failures.percent=5 …":  "percent=5: not supported",
		"-D fs.default.name=hdfs://nn …":          "hdfs://nn: not supported",
		"-files nothing …":                        "-files nothing",
		"-files in,other/in …":                    "is shipped as in too",
		"-files in#../x …":                        "not a name inside",
		"-files hdfs:///in …":                     "scheme hdfs:",
		"-archives in …":                          "must end in .zip",
		"-D mapred.text.key.partitioner.options=-k0" + byFields:                             `"-k0" is not a range`,
		`-D map.output.key.field.separator=\t -D num.key.fields.for.partition=1` + byFields: "want one byte",
		"-D mapred.output.compress=true -D mapred.output.compression.codec=x.Snappy …":      "x.Snappy",
		"… -input in.gz -inputformat org.apache.hadoop.mapred.lib.NLineInputFormat":         "which is compressed",

		"… -input nothing*":            "launch the job: the input nothing* matches nothing",
		"… -input tree/_b":             "launch the job: the input tree/_b matches nothing",
		"… -input tree":                "launch the job: /",
		"… -input in -files x":         "launch the job: -files is a generic option",
		"… -input hdfs:///in":          "launch the job: hdfs:///in: the scheme hdfs:",
		"… -input file://elsewhere/in": "launch the job: file://elsewhere/in: a file: URI",
		"-output done …":               "launch the job: the output",
		"-output gs://bucket/out …":    "launch the job: gs://bucket/out: the scheme gs:",
		"… -input unfinished":          "launch the job: DIR/unfinished is the output of a job that has not finished",
		"… -input in un*/part-*":       "launch the job: DIR/unfinished is the output",
		"… -input file:DIR/un*/*":      "launch the job: DIR/unfinished is the output",
		"… -input gap/part-*":          "launch the job: DIR/gap is an incomplete result",
	} {
		want = strings.ReplaceAll(want, "DIR", dir)
		_, err := translate(t, strings.ReplaceAll(line, "DIR", dir))
		if err == nil || !strings.Contains(err.Error(), want) || errors.Is(err, ErrLaunch) != strings.HasPrefix(want, "launch") {
			t.Errorf("%s: got %v, want %s", line, err, want)
		}
	}
}

func TestInputsBecomeTasks(t *testing.T) {
	dir := inDir(t, map[string]string{
		"d/a": "1", "d/b": "22", "d/empty": "", "d/_x": "", "d/.y": "", "e/f/g": "333", "e/h": "4444", "none/_x": "", "n": "a\rbb\r\nccc\ndddd",
	})
	for line, want := range map[string]string{
		"-input d":                               "d/b:22 d/a:1 d/empty:",
		"-input d/a d/a,file:" + dir + "/d/b":    "d/b:22 d/a:1 d/a:1",
		"-input {d/a,e/f},d/[^a]":                "e/f/g:333 d/b:22 d/a:1",
		"-input **/?":                            "e/h:4444 e/f/g:333 d/b:22 d/a:1",
		"-D mapred.map.tasks=3 -input e/h d/b":   "e/h:444 e/h:4 d/b:22",
		"-input none":                            "",
		"-D mapreduce.job.maps=-1 -input e/h":    "e/h:4444",
		"-D " + recursive + "=true -input e":     "e/h:4444 e/f/g:333",
		"-D " + ignoreSubdirs + "=true -input e": "e/h:4444",
		"-input n d/empty -inputformat org.apache.hadoop.mapred.lib.NLineInputFormat":                  "n:bb\r\n n:ccc\n n:dddd n:a\r",
		"-D " + linesPerMap + "=3 -input n -inputformat org.apache.hadoop.mapred.lib.NLineInputFormat": "n:a\rbb\r\nccc\n n:dddd",
	} {
		request := mustTranslate(t, line+" -output out -mapper cat").Request
		var got []string
		for _, split := range request.Splits {
			for _, piece := range split.Pieces {
				name := strings.TrimPrefix(request.Steps[0].Inputs[0].Files[piece.File].Path, dir+"/")
				content, _ := os.ReadFile(name)
				got = append(got, name+":"+string(content[piece.Offset:][:piece.Length]))
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

func TestLargeFilesAreCut(t *testing.T) {
	for _, c := range []struct {
		path                string
		size                int64
		minSize, maps, want int
	}{
		{"a", 35 << 20, 0, 0, 1}, {"a", 100 << 20, 0, 0, 4}, {"a.gz", 100 << 20, 0, 0, 1}, {"a", 100 << 20, 1<<63 - 1, 0, 1},
		{"a.lz4", 100 << 20, 0, 0, 1}, {"a.snappy", 100 << 20, 0, 5, 1},
		{"a", 1000, 0, 7, 7}, {"a", 7, 0, 2, 3}, {"a", 3, 0, 9, 3}, {"a", 1000, 500, 7, 2}, {"a", 100 << 20, 0, 2, 4},
	} {
		splits, err := (&splitter{minSize: c.minSize, maps: c.maps, limit: 10}).splits(t.Context(), []*model.File{{Path: c.path, Size: c.size}})
		var total int64
		for _, split := range splits {
			total += split.Pieces[0].Length
		}
		if err != nil || len(splits) != c.want || total != c.size {
			t.Errorf("%v: %d splits of %d bytes, %v", c, len(splits), total, err)
		}
	}
}

func FuzzArgs(f *testing.F) {
	f.Add("-D\na=${b}\n-Db=${a}\n-files\nx#y\n-input\na\nb,{c,d}\n-output\no\n-mapper\ncat\n-lazyOutput\n-jobconf\nmapred.reduce.tasks=2")
	f.Add("--input\ni\n-output\no\n-mapper\n'\n-file\na\nb\n-cmdenv\nA=b c")
	f.Fuzz(func(t *testing.T, text string) {
		o, err := parseArgs(strings.Split(text, "\n"))
		if err != nil {
			return
		}
		// Written out plainly, the options must read the same: no word was lost or taken for another option's.
		var plain []string
		for _, table := range []map[string]arity{genericOptions, streamingOptions} {
			for _, name := range slices.Sorted(maps.Keys(table)) {
				if table[name] == none && o[name] != nil {
					plain = append(plain, "-"+name)
				}
				for _, value := range o[name] {
					if name == "D" && isStreamingOption(value) {
						plain = append(plain, "-D"+value)
					} else {
						plain = append(plain, "-"+name, value)
					}
				}
			}
		}
		if again, err := parseArgs(plain); err != nil || !maps.EqualFunc(o, again, slices.Equal) {
			t.Fatalf("%q became %q, %v", o, again, err)
		}
		for _, list := range o["input"] {
			if names := splitList(list); strings.Join(names, ",") != list {
				t.Fatalf("%q became %q", list, names)
			}
		}
		delete(o, "conf") // which would read a file
		if p, err := o.properties(); err == nil {
			o.override(p)
			if _, err := (streaming.Program{}).Describe(&model.Step{Params: p}); err != nil && !strings.Contains(err.Error(), "=") {
				t.Fatalf("%v names no property", err)
			}
		}
	})
}
