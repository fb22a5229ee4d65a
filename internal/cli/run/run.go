// Package run is `sheaf run`: it turns flags into a request, has that planned, and starts the job.
// It knows nothing of how tasks are scheduled or run.
package run

import (
	"context"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sheaf-mr/sheaf/internal/cli/app"
	"github.com/sheaf-mr/sheaf/internal/cli/follow"
	"github.com/sheaf-mr/sheaf/internal/cli/schema"
	"github.com/sheaf-mr/sheaf/internal/client"
	"github.com/sheaf-mr/sheaf/internal/client/plan"
	"github.com/sheaf-mr/sheaf/internal/client/result"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/program/builtin"
	"github.com/sheaf-mr/sheaf/internal/program/command"
)

type Commands struct{ *app.App }

func (a Commands) Run() *cobra.Command {
	var flags runFlags
	cmd := &cobra.Command{
		Use:   "run [PROGRAM] -i INPUT [-o OUTPUT]",
		Short: "Run a job, or go on with one that stopped",
		Long: `Run a job. PROGRAM is a Python job (FILE.py, or FILE.py:NAME if the file has
several), a built-in job (wordcount, sort, grep), or a Go job's binary or
package directory. Without one, the job is made of commands, which bash runs,
and which read and write lines.

A job reads rows once it names a column or a format: from CSV, TSV, JSON Lines
and Parquet files. It joins, then groups, and then does one of --aggregate,
--top and --reducer. A command gets each row as a line of tab-separated fields.

On an unfinished output, the same command resumes the job, or attaches to it
if it is running. Only the tasks that were in flight run again. After a fix,
the stage that changed runs again with those after it, and the rest is kept.
With --incremental, so is the work of a job that has succeeded.`,
		Example: `  sheaf run clean.py -i crawl/ -o out --param min_words=20
  sheaf run wordcount -i books/ -o counts
  sheaf run sessions.py -i logs/ -o sessions --incremental
  sheaf run grep --param pattern='ERROR|FATAL' -i 'logs/**/*.gz'
  sheaf run --mapper 'python3 map.py' --reducer ./sum.awk -i logs/ -o out
  sheaf run --mapper "cut -d' ' -f1" --aggregate count -i access.log -o hits
  sheaf run -i sales/ --key region --aggregate 'count,sum(amount)' > report.csv
  sheaf run -i sales/ --join customers.csv --on customer --format parquet -o out
  sheaf run -i sales/ --key region --then-by amount:nr --top 10
  sheaf run ./myjob -i in/ -o out
  sheaf run -f pipeline.yaml -i in/ -o out
  sheaf run sort -i /shared/in -o /shared/out --cluster client.yaml
  sbatch -N 8 --no-kill --wrap 'sheaf run --slurm clean.py -i crawl/ -o out'`,
		ValidArgsFunction: completeProgram,
		PreRunE:           func(cmd *cobra.Command, _ []string) error { return follow.CheckSlots(a.App, cmd) },
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := flags.loadPipeline(cmd, args); err != nil {
				return err
			}
			request, err := flags.request(cmd, args, a.ClusterFile() != "")
			if err != nil {
				return app.UsageError(cmd, err)
			}
			if !flags.Quiet {
				request.Note = func(message string) { a.Stderr.Notef("%s", message) }
			}
			if flags.sample > 0 {
				return a.sample(cmd, request, &flags)
			}
			return a.run(cmd.Context(), request, &flags)
		},
	}
	flags.register(cmd)
	a.ClusterFlag(cmd, "client")
	a.SlurmFlag(cmd)
	return cmd
}

func (a Commands) run(ctx context.Context, request plan.Request, flags *runFlags) error {
	began := time.Now()
	jobs, err := a.OpenClientWith(flags.LocalSlots(), flags.Offers.Value)
	if err != nil {
		return err
	}
	request.Upload = flags.input.upload && !a.RunsHere() // So one command or pipeline serves here and on a cluster.
	planned, err := jobs.Plan(ctx, request)
	if err != nil {
		return err
	}
	defer planned.Close()
	if err := a.checkAndWarn(planned, flags); err != nil {
		return err
	}
	if flags.dryRun {
		return a.dryRun(ctx, jobs, planned, flags)
	}

	output := planned.Spec.Output
	toStdout := output == ""
	if toStdout {
		dir, release, err := jobs.Spool(spoolKey(planned))
		if err != nil {
			return err
		}
		defer release()
		planned.Spec.Output = dir
		planned.Spec.Policy.PrintsResult = true
	}
	options := client.Options{Rerun: request.Rerun, Detach: flags.Detach}
	// A finished spool is left over from a run that was killed while it printed.
	options.Overwrite = options.Overwrite || toStdout
	job, err := jobs.Start(ctx, planned, options)
	if err != nil && ctx.Err() != nil && a.ClusterFile() != "" {
		return app.Exitf(app.ExitInterrupted, "interrupted; if the job had reached the cluster it goes on, and the same command attaches to it")
	}
	if err != nil {
		return err
	}
	defer job.Close()
	planned.Close() // The job has its own copies now.
	if !flags.Quiet && job.Action != client.Skipped {
		a.Stderr.Plan(planned.Spec, output)
	}
	f := follow.Follower{App: a.App, Flags: flags.Flags, Job: job, Name: output, Began: began, Fresh: request.Rerun.Fresh}
	if toStdout {
		f.Name = job.ID
		// The user named no output, so the job that had the spool may have nothing to do with this one.
		f.Fresh = f.Fresh || startsOver(job, request.Rerun)
		f.Deliver = func() error {
			defer os.RemoveAll(planned.Spec.Output)
			return printResult(ctx, planned.Spec)
		}
	}
	f.WarnOfOtherPlacement(ctx, func(spec *model.Spec) error {
		spec.Policy = planned.Spec.Policy
		return nil
	})
	return f.Follow(ctx)
}

// completeProgram offers the built-in jobs. If none matches, the shell offers files.
func completeProgram(_ *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	var names []cobra.Completion
	for _, name := range slices.Sorted(maps.Keys(builtin.Jobs)) {
		if strings.HasPrefix(name, typed) {
			names = append(names, name)
		}
	}
	return names, cobra.ShellCompDirectiveDefault
}

// spoolKey names the spool: the output directory of a job whose result goes to stdout.
// The key is the input and the program that reads it. So a fix keeps a stopped job's finished tasks, and another
// program on the same input leaves them alone.
func spoolKey(planned *plan.Planned) string {
	spec, input := planned.Spec, planned.InputKey()
	first := spec.Steps[0]
	if first.Binary != "" {
		return input + " go " + spec.Name
	}
	if slices.ContainsFunc(spec.Steps, func(step *model.Step) bool { return step.Python != nil }) {
		return input + " python " + spec.Name
	}
	mapper, _, _ := strings.Cut(command.Name(first.Mapper), " ")
	return input + " " + first.Builtin + mapper
}

// startsOver reports whether a job has nothing of the stopped one whose output it has taken, and was not asked to keep any.
func startsOver(job *client.Handle, rerun plan.Rerun) bool {
	return job.Action == client.Revised && !job.Reuse.ReusesAny() && rerun.Keep == plan.Keep{}
}

// printResult prints the parts of a job as it has written them, but as one stream.
func printResult(ctx context.Context, spec *model.Spec) error {
	w := spec.Writing
	return app.PrintResult(ctx, spec.Output, result.Options{Format: w.Format, OrLines: w.OrLines, Compression: w.Compression})
}

// checkAndWarn refuses a job that cannot run, or else writes what the planner has found that the user may not have meant.
func (a Commands) checkAndWarn(planned *plan.Planned, flags *runFlags) error {
	if err := a.checkFit(planned, flags); err != nil {
		return err
	}
	a.Stderr.NotShipped(planned.Hidden)
	a.Stderr.PlanWarnings(planned.Warnings)
	return nil
}

// dryRun prints the plan, and what it would reuse.
func (a Commands) dryRun(ctx context.Context, jobs *app.Client, planned *plan.Planned, flags *runFlags) error {
	report, done, err := jobs.Preview(ctx, planned, flags.rerun)
	if err != nil {
		return err
	}
	if flags.JSON {
		j := schema.NewPlan(planned)
		j.AddReuse(report, done)
		return app.PrintJSON(j)
	}
	a.Stdout.DryRun(planned.Spec, planned.SplitSize, planned.Shipped)
	a.Stdout.Columns(planned.Columns, planned.Spec.Writing.Format)
	if done {
		a.Stdout.NothingNew(report, planned.Spec.Output)
	} else {
		follow.Announce(a.Stdout, report, false)
	}
	return nil
}
