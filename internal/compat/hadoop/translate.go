package hadoop

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sheaf-mr/sheaf/internal/client/plan"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/program/streaming"
	"github.com/sheaf-mr/sheaf/internal/storage/outputs"
)

const (
	compress = "mapreduce.output.fileoutputformat.compress"
	codec    = compress + ".codec"
)

// A Translation is a streaming job, as a request for the planner.
type Translation struct {
	Request plan.Request
	// Unfinished says that the output exists, and holds a job that has yet to succeed.
	Unfinished bool
	shipped    shippedFiles
}

// Close removes what was unpacked to be shipped.
func (t *Translation) Close() { t.shipped.close() }

// Translate reads the arguments that follow `hadoop jar hadoop-streaming.jar`. It writes nothing to the output.
func Translate(ctx context.Context, args []string) (*Translation, error) {
	o, err := parseArgs(args)
	if err != nil {
		return nil, err
	}
	t := &Translation{}
	if err := t.fill(ctx, o); err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

func (t *Translation) fill(ctx context.Context, o options) error {
	p, err := o.properties()
	if err != nil {
		return err
	}
	if err := checkS3Settings(o, p); err != nil {
		return err
	}
	o.override(p)
	r := &streaming.Reader{Properties: p}
	reducers := r.Int(streaming.Reduces, 1, 0)
	p[streaming.Reduces] = strconv.Itoa(reducers)
	t.Request = plan.Request{
		Steps:  []plan.Step{{Settings: &model.Step{Builtin: streaming.Name, Params: p}, Reducers: &reducers}},
		Policy: policy(r), Writing: writing(r, o["lazyOutput"] != nil),
		Reading: &model.Reading{Formats: model.Reading_FORMATS_BY_SUFFIX, Marks: model.Reading_MARKS_UTF8, Endings: model.Reading_ENDINGS_ANY},
	}
	// The name is kept out of the step's settings, where a change of it would run finished tasks again.
	t.Request.Name = p.Get(streaming.JobName)
	delete(p, streaming.JobName)
	delete(p, streaming.OldJobName)
	in := lister{ctx: ctx, recursive: r.Bool(recursive, false), ignoreSubdirs: r.Bool(ignoreSubdirs, false)}
	splitter := newSplitter(r, reducers)
	if r.Err != nil {
		return r.Err
	}
	if err := t.shipped.addAll(ctx, o); err != nil {
		return err
	}
	if err := t.setCommands(o, p); err != nil {
		return err
	}
	t.Request.ShipAs = t.shipped.paths

	if in.output, err = locateAnywhere(o.first("output")); err != nil {
		return fmt.Errorf("%w: %w", ErrLaunch, err)
	}
	t.Request.Output = in.output
	if err := t.checkOutput(ctx); err != nil {
		return err
	}
	if err := in.addLists(o["input"]); err != nil {
		return fmt.Errorf("%w: %w", ErrLaunch, err)
	}
	splits, err := splitter.splits(ctx, in.files)
	p[streaming.Maps] = strconv.Itoa(len(splits))
	if len(splits) == 0 {
		// A stage needs a task. This one runs no command, and leaves no part.
		splits = []*model.Split{{}}
		t.Request.Writing.OmitEmpty = t.Request.Writing.OmitEmpty || reducers == 0
	}
	t.Request.Steps[0].Inputs = []plan.Input{{Files: in.files}}
	t.Request.Splits = splits
	for old, name := range newNames {
		if p[old] != "" {
			p[old] = p[name]
		}
	}
	return err
}

// override sets the properties that options stand for.
func (o options) override(p streaming.Properties) {
	for option, name := range map[string]string{
		"numReduceTasks": streaming.Reduces, "inputformat": streaming.InputFormat, "partitioner": streaming.Partitioner,
	} {
		if value := o.first(option); value != "" {
			p[name] = value
		}
	}
	// Hadoop always sets the format, so only -inputformat can change it, and not -D.
	if format := cmp.Or(o.first("inputformat"), "TextInputFormat"); !strings.Contains(format, ".") {
		p[streaming.InputFormat] = "org.apache.hadoop.mapred." + format
	}
	if len(o["cmdenv"]) > 0 {
		p[streaming.Environment] = strings.Join(o["cmdenv"], " ")
	}
	if o.first("reducer") == "NONE" {
		p[streaming.Reduces] = "0"
	}
}

var javaClass = regexp.MustCompile(`^(org|com|net)(\.[a-z]\w*)+\.[A-Z][\w$]*$`)

func (t *Translation) setCommands(o options, p streaming.Properties) error {
	for _, role := range []struct{ option, property string }{
		{"mapper", streaming.Mapper}, {"combiner", streaming.Combiner}, {"reducer", streaming.Reducer},
	} {
		text := o.first(role.option)
		switch {
		case text == "":
		case role.option != "mapper" && (p[streaming.Reduces] == "0" || text == "org.apache.hadoop.mapred.lib.IdentityReducer"):
		case role.option == "reducer" && streaming.Aggregates(text):
			p.SetCommand(role.property, text)
		case javaClass.MatchString(text):
			return fmt.Errorf("-%s %s: Sheaf runs no Java classes, only commands", role.option, text)
		case len(streaming.Words(text)) == 0:
			return fmt.Errorf("-%s %q: there is nothing to run", role.option, text)
		default:
			text, err := t.shipped.addCommandFiles(text)
			if err != nil {
				return fmt.Errorf("-%s: %w", role.option, err)
			}
			p.SetCommand(role.property, text)
		}
	}
	return nil
}

func policy(r *streaming.Reader) *model.Policy {
	const attempts, timeout = 4, 600_000
	most := max(r.Int("mapreduce.map.maxattempts", 0, 1), r.Int("mapreduce.reduce.maxattempts", 0, 1))
	milliseconds := min(max(r.Int("mapreduce.task.timeout", timeout, math.MinInt), 0), math.MaxInt64/int(time.Millisecond))
	return &model.Policy{
		MaxAttempts:  int32(min(cmp.Or(most, attempts), math.MaxInt32)),
		StallTimeout: int64(milliseconds) * int64(time.Millisecond),
		Backups:      r.Bool("mapreduce.map.speculative", true) && r.Bool("mapreduce.reduce.speculative", true),
	}
}

func writing(r *streaming.Reader, lazy bool) *model.Writing {
	w := &model.Writing{OmitEmpty: lazy}
	if r.Bool(compress, false) {
		const gzip, bzip2, zlib = "io.compress.GzipCodec", "io.compress.BZip2Codec", "io.compress.DefaultCodec"
		const zstd, deflate = "io.compress.ZStandardCodec", "io.compress.DeflateCodec"
		class := r.Class(codec, gzip, bzip2, zlib, deflate, zstd)
		w.Compression = cmp.Or(map[string]string{gzip: "gzip", bzip2: "bzip2", zstd: "zstd"}[class], "zlib")
	}
	return w
}

// checkOutput refuses an output that exists, as Hadoop does, unless it is a job's unfinished work.
func (t *Translation) checkOutput(ctx context.Context) error {
	output := t.Request.Output
	if _, ok := s3URL(output); ok {
		return t.checkPrefix(ctx)
	}
	entries, _ := os.ReadDir(output) // What cannot be listed is refused below, or by whoever tries to make it.
	t.Unfinished = slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return strings.HasPrefix(entry.Name(), "_sheaf") })
	if _, err := os.Lstat(output); err == nil && !t.Unfinished {
		return fmt.Errorf("%w: the output %s already exists", ErrLaunch, output)
	}
	return nil
}

// checkPrefix is checkOutput on S3, where an output exists only if there are objects under it.
func (t *Translation) checkPrefix(ctx context.Context) error {
	output, err := outputs.At(t.Request.Output)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrLaunch, err)
	}
	state, err := output.Inspect(ctx)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrLaunch, err)
	}
	t.Unfinished = state.Owner != nil
	if state.Finished && !t.Unfinished {
		return fmt.Errorf("%w: the output %s already exists", ErrLaunch, t.Request.Output)
	}
	return nil
}
