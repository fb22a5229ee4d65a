package streaming

import (
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/engine/task"
	"github.com/sheaf-mr/sheaf/internal/model"
)

func tempDir(t *model.Task) string { return filepath.Join(t.Scratch, "tmp") }

// JobID is a job's id in Hadoop's form.
func JobID(id string) string { return "job_" + strings.ReplaceAll(id, "-", "_") }

// uri names a file or an object with its scheme.
func uri(path string) string {
	if strings.HasPrefix(path, "s3://") {
		return path
	}
	return "file:" + path
}

// taskProperties adds those that describe the task to the job's.
func taskProperties(a *task.Attempt) Properties {
	t := a.Task()
	p := Properties{}
	maps.Copy(p, a.Step().Params)
	set := func(name, oldName, value string) { p[name], p[oldName] = value, value }

	isMap := a.Stage().Kind == model.Stage_KIND_MAP
	kind := "r"
	if isMap {
		kind = "m"
	}
	job := JobID(t.Claim.Job)
	id := fmt.Sprintf("%s_%s_%06d", strings.TrimPrefix(job, "job_"), kind, t.Id)
	if name := t.Spec.Policy.GetName(); name != "" {
		set(JobName, OldJobName, name)
	}
	set("mapreduce.job.id", "mapred.job.id", job)
	set("mapreduce.task.id", "mapred.tip.id", "task_"+id)
	set("mapreduce.task.attempt.id", "mapred.task.id", fmt.Sprintf("attempt_%s_%d", id, t.Claim.Copy))
	set("mapreduce.task.partition", "mapred.task.partition", strconv.FormatInt(t.Id, 10))
	set("mapreduce.task.ismap", "mapred.task.is.map", strconv.FormatBool(isMap))
	set("mapreduce.output.fileoutputformat.outputdir", "mapred.output.dir", uri(t.Spec.Output))
	if isMap && len(t.Pieces) > 0 {
		piece := t.Pieces[0]
		file := t.Files[piece.File]
		if (&Reader{Properties: p}).Format() != NLineInput {
			piece = splitOf(piece, file.Size)
		}
		set("mapreduce.map.input.file", "map.input.file", uri(file.Path))
		set("mapreduce.map.input.start", "map.input.start", strconv.FormatInt(piece.Offset, 10))
		set("mapreduce.map.input.length", "map.input.length", strconv.FormatInt(piece.Length, 10))
	}
	return p
}

var notInVariable = regexp.MustCompile(`[^A-Za-z0-9]`)

// environment is what a command gets beyond what it inherits. The last value of a name counts.
func (a *attempt) environment(runName, outputDir string) (env []string) {
	properties := maps.Clone(a.properties)
	properties["mapreduce.task.output.dir"] = uri(outputDir)
	properties["mapred.work.output.dir"] = uri(outputDir)
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		value := properties.Get(name)
		if a.longestVariable >= 0 {
			value = value[:min(len(value), a.longestVariable)]
		}
		env = append(env, notInVariable.ReplaceAllString(name, "_")+"="+value)
	}
	for word := range strings.SplitSeq(a.properties.Get(Environment), " ") {
		if strings.Index(word, "=") > 0 {
			env = append(env, word)
		}
	}
	env = append(env, "TMPDIR="+tempDir(a.Task()))
	return append(env, a.RunEnv(runName, outputDir)...)
}
