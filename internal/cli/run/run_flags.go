package run

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/sheaf-mr/sheaf/internal/cli/app"
	"github.com/sheaf-mr/sheaf/internal/cli/flagtype"
	"github.com/sheaf-mr/sheaf/internal/cli/follow"
	"github.com/sheaf-mr/sheaf/internal/client/pipeline"
	"github.com/sheaf-mr/sheaf/internal/client/plan"
	"github.com/sheaf-mr/sheaf/internal/model"
)

type runFlags struct {
	follow.Flags
	placement                                         follow.Placement
	pipelinePath                                      flagtype.NonEmpty
	pipeline                                          *pipeline.File
	rerun                                             plan.Rerun
	input                                             inputFlags
	table                                             tableFlags
	inputs, files, env, params, okExits               []string
	output, mapper, combiner, reducer, aggregate, key flagtype.NonEmpty
	thenBy, python, name                              flagtype.NonEmpty
	shuffle                                           string
	reducers                                          int
	splitSize, maxRecord, sample                      flagtype.Size
	memory                                            flagtype.Memory
	maxAttempts, top                                  flagtype.Positive
	maxBadRecords                                     badRecordLimit
	stallTimeout                                      flagtype.Duration
	totalOrder, dryRun, noBackups, incremental        bool
}

func (f *runFlags) register(cmd *cobra.Command) {
	f.maxAttempts = 4
	f.stallTimeout = flagtype.Duration(10 * time.Minute)
	const listFields = "list the fields in one, as in 1,2"
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringArrayVarP(&f.inputs, "input", "i", nil, "a file, directory, glob, pipe or s3:// URL at\n`PATH`, or - for stdin; repeatable. In a Python\njob, NAME=PATH is for the input NAME")
	flags.VarP(&f.output, "output", "o", "put the result in `DIR`, or under an s3:// URL\n(default: stdout)")
	flags.VarP(&f.pipelinePath, "pipeline", "f", "run the steps in the YAML `FILE` as one job")
	flags.Var(&f.name, "name", "call the job `NAME` in lists and reports\n(default: its program)")
	flags.Var(&f.mapper, "mapper", "the `COMMAND` that maps input lines")
	flags.Var(&f.combiner, "combiner", "a `COMMAND` that shrinks sorted map output")
	flags.Var(&f.reducer, "reducer", "the `COMMAND` that reads lines ordered by key")
	flags.Var(once{&f.aggregate, "list the aggregates in one, as in 'count,sum(amount)'"}, "aggregate",
		"reduce by `LIST`: count, sum, min, max or first;\nof rows, as in 'count,total=sum(a),mean(b)'")
	flags.Var(&f.top, "top", "keep each key's first `N` rows or lines, in the\norder of --then-by; with no --key, of all")
	flags.Var((*decimal)(&f.reducers), "reducers", "write `N` parts; 0 runs the map alone\n(default: one for each 128MiB of input)")
	flags.Var(once{&f.key, listFields}, "key",
		"the key's `FIELDS`: columns, as in region,day, or\ntab-separated fields, as in 1,2 (of lines, the\ndefault is 1, and 0 is the whole line)")
	flags.Var(once{&f.thenBy, listFields}, "then-by",
		"order a key's rows or lines by `FIELDS`, as in\namount:nr or 3n,4r (n numeric, r reverse)")
	flags.BoolVar(&f.totalOrder, "total-order", false, "make the parts, joined by name, sorted")
	f.table.register(cmd)
	flags.StringArrayVar(&f.files, "file", nil, "ship the file or directory at `PATH`; repeatable")
	flags.StringArrayVar(&f.env, "env", nil, "set the variable `K=V` for tasks; repeatable")
	flags.StringArrayVar(&f.params, "param", nil, "pass `K=V` to a Python, Go or built-in job;\nrepeatable")
	flags.Var(&f.python, "python", "run a Python job with the interpreter at `PATH`\n(default: python3)")
	f.input.register(cmd)
	flags.Var(&f.splitSize, "split-size", "give each map task `SIZE` of input\n(default: 2MiB and up, by the input's size)")
	flags.Var(&f.memory, "memory", "let each task hold `SIZE` before it spills; your\ncode's own memory is extra (default 256MiB)")
	flags.Var(&f.maxRecord, "max-record", "refuse a line or row over `SIZE` (default 64MiB)")
	app.ChoiceFlag(cmd, &f.shuffle, "shuffle",
		"on a cluster, keep map output in `PLACE`: workers\n(the default), or shared, beside the output", "shared", "workers")
	f.placement.Register(cmd)
	flags.Var(&f.maxAttempts, "max-attempts", "try each task up to `N` times")
	flags.Var(&f.maxBadRecords, "max-bad-records", "set aside up to `N` records, or N% of them, that\ncannot be read or that the code fails on")
	flags.Var(&f.stallTimeout, "stall-timeout", "fail a try after `TIME` with no input, output\nor status; 0 never does")
	flags.BoolVar(&f.noBackups, "no-backups", false, "start no second try beside a slow one")
	flags.StringArrayVar(&f.okExits, "ok-exit", nil, "take status `PROGRAM=N` as success; repeatable")
	flags.BoolVar(&f.rerun.Overwrite, "overwrite", false, "replace a finished output")
	flags.BoolVar(&f.incremental, "incremental", false, "replace the output, and run only the tasks that\nnew input or changed code calls for")
	flags.BoolVar(&f.rerun.Fresh, "fresh", false, "reuse nothing of an earlier run")
	flags.BoolVar(&f.rerun.SkipIfDone, "skip-if-done", false, "do nothing if the same job, on the same input,\nhas finished the output")
	flags.BoolVar(&f.rerun.Keep.Finished, "keep-finished", false, "after a fix, keep the changed stage's\nfinished tasks")
	flags.Var((*flagtype.NonEmpty)(&f.rerun.Keep.Through), "keep-through", "after a fix, keep the stages up to `STAGE`")
	flags.Var(&f.sample, "sample", "try the job here on `SIZE` of its input, and\nprint the result; -o is left alone")
	flags.BoolVar(&f.dryRun, "dry-run", false, "print the plan, the columns and the shipped\nfiles, and stop")
	f.Register(cmd)

	app.CompleteFlag(cmd, app.Words("count", "sum", "min", "max", "mean", "first"), "aggregate")
	app.CompleteFlag(cmd, cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs), "output")
	app.CompleteFlag(cmd, cobra.NoFileCompletions, "reducers", "top", "key", "then-by", "env", "param",
		"split-size", "memory", "max-record", "sample", "max-attempts", "max-bad-records", "stall-timeout", "ok-exit", "keep-through")
}

// request turns the flags and the pipeline file into a request. It checks only what the planner cannot.
func (f *runFlags) request(cmd *cobra.Command, args []string, onCluster bool) (plan.Request, error) {
	env, envErr := settings("env", f.env)
	params, paramErr := settings("param", f.params)
	step := plan.Step{
		Inputs: []plan.Input{{Paths: f.inputs, Lists: f.input.lists}},
		Settings: &model.Step{
			Mapper: string(f.mapper), Combiner: string(f.combiner), Reducer: string(f.reducer), Aggregate: string(f.aggregate),
			Key: string(f.key), ThenBy: string(f.thenBy), Top: int64(f.top), TotalOrder: f.totalOrder,
			Params: params, Env: env, OkExits: f.okExits,
		},
		Table: f.table.step(),
	}
	if len(args) > 0 {
		step.Program = args[0]
	}
	if cmd.Flags().Changed("reducers") {
		step.Reducers = &f.reducers
	}
	r := plan.Request{
		Name: string(f.name), Steps: []plan.Step{step}, Files: f.files, Python: string(f.python),
		Reading: f.input.reading(), Headers: f.input.headers, NoSplit: f.input.noSplit, Unsigned: f.input.unsigned,
		Output: string(f.output), ToStdout: f.output == "" || f.sample > 0,
		Writing: &model.Writing{Format: f.table.format, Compression: f.input.compress}, Rerun: f.rerun, DryRun: f.dryRun,
		SplitSize: int64(f.splitSize), Memory: int64(f.memory.Size), MaxRecord: int64(f.maxRecord), SharedShuffle: f.shuffle == "shared",
		Policy: &model.Policy{MaxAttempts: int32(f.maxAttempts), Backups: !f.noBackups, StallTimeout: int64(f.stallTimeout)},
	}
	r.Incremental = f.incremental && f.sample == 0
	f.table.addTo(r.Reading)
	f.placement.AddTo(&r)
	f.maxBadRecords.addTo(r.Policy)
	if f.pipeline != nil {
		var err error
		if r.Steps, err = f.pipeline.Override(step); err != nil {
			return r, err
		}
		r.Name = cmp.Or(r.Name, f.pipeline.Name)
	}
	if last := &r.Steps[len(r.Steps)-1]; f.table.partitionBy != "" {
		last.Output.PartitionBy = string(f.table.partitionBy)
	}
	if f.sample > 0 {
		// A sample prints its result, and fails at once. It keeps -o only because a listing of the input skips that.
		r.Excerpt = int64(f.sample)
		r.DryRun = true
		r.Writing.Compression = ""
		r.Rerun = plan.Rerun{}
		r.Policy.Backups = false
		if !cmd.Flags().Changed("max-attempts") {
			r.Policy.MaxAttempts = 1
		}
	}
	toStdout := f.output == "" && !f.dryRun && f.sample == 0
	switch {
	case len(args) > 1:
		return r, fmt.Errorf("unexpected argument %q after the program %q: each input needs its own -i, the output needs -o, "+
			"and a setting needs --param NAME=VALUE", args[1], args[0])
	case !r.HasInput():
		return r, errors.New("no input: name one with -i")
	case toStdout && onCluster:
		return r, errors.New("a job on a cluster needs -o: name a directory that the workers see too")
	case toStdout && app.BinaryOnTerminal(f.table.format):
		return r, fmt.Errorf("%s is not for a terminal: add -o, or send stdout to a file", f.table.format)
	case toStdout && f.JSON:
		return r, errors.New("--json needs -o, since without it the result goes to stdout")
	case toStdout && f.rerun.SkipIfDone:
		return r, errors.New("--skip-if-done needs -o, since without it no result is kept")
	case toStdout && f.incremental:
		return r, errors.New("--incremental needs -o, since what it reuses is kept with the output")
	case f.incremental && f.shuffle == "workers":
		return r, errors.New("--incremental keeps map output with the result, so it cannot go with --shuffle workers")
	case f.rerun.Fresh && (f.rerun.SkipIfDone || f.rerun.Keep != plan.Keep{}):
		return r, errors.New("--fresh keeps nothing, so it cannot go with --skip-if-done, --keep-finished or --keep-through")
	case toStdout && f.Detach:
		return r, errors.New("--detach needs -o, since without it the result goes to stdout")
	}
	return r, errors.Join(envErr, paramErr, checkPythonFlags(cmd, args))
}

// stepFlags say what one step does, so they mean nothing for a whole pipeline.
var stepFlags = []string{
	"mapper", "combiner", "reducer", "aggregate", "top", "key", "then-by", "total-order", "ok-exit",
	"columns", "types", "join", "on", "how", "output-columns",
}

// loadPipeline reads the file of -f, if there is one, and sets the flags that it names and the command line does not.
func (f *runFlags) loadPipeline(cmd *cobra.Command, args []string) (err error) {
	if f.pipelinePath == "" {
		return nil
	}
	flags := cmd.Flags()
	if len(args) > 0 {
		return app.UsageError(cmd, errors.New("-f takes the place of a program: name that in a step, and give each input its own -i"))
	}
	for _, name := range stepFlags {
		if flags.Changed(name) {
			return app.UsageError(cmd, fmt.Errorf("--%s belongs to one step: with -f, set it in the file", name))
		}
	}
	if f.pipeline, err = pipeline.Load(string(f.pipelinePath)); err != nil {
		return err
	}
	overridden := func(flag pipeline.Flag) bool {
		switch flag.Name {
		case "input", "input-list":
			return flags.Changed("input") || flags.Changed("input-list")
		case "output":
			return flags.Changed("output") || flags.Changed("sample")
		}
		return flags.Changed(flag.Name)
	}
	for _, flag := range slices.DeleteFunc(f.pipeline.Flags, overridden) {
		if err := flags.Lookup(flag.Name).Value.Set(flag.Value); err != nil {
			return fmt.Errorf("%s: %q: %w", flag.Position, flag.Name, err)
		}
	}
	return nil
}
