package run

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/sheaf-mr/sheaf/internal/cli/app"
	"github.com/sheaf-mr/sheaf/internal/client"
	"github.com/sheaf-mr/sheaf/internal/client/local"
	"github.com/sheaf-mr/sheaf/internal/client/plan"
	"github.com/sheaf-mr/sheaf/internal/client/result"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
)

// sample runs the job on a little of its input, on this machine. Its state and output go to a temporary directory.
func (a Commands) sample(cmd *cobra.Command, request plan.Request, flags *runFlags) error {
	if flags.JSON || flags.Detach || flags.dryRun {
		return app.UsageError(cmd, errors.New("--sample prints its result, so it cannot go with --json, --detach or --dry-run"))
	}
	ctx := cmd.Context()
	began := time.Now()
	planned, err := plan.Make(ctx, request, plan.Target{})
	if err != nil {
		return err
	}
	defer planned.Close()
	if err := a.checkAndWarn(planned, flags); err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "sheaf-sample-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if dir, err = filepath.Abs(dir); err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	planned.Spec.Output = filepath.Join(dir, "out")
	a.Stderr.Sample(planned.Spec, planned.Excerpt.InputFiles, planned.Excerpt.InputBytes, string(flags.output))
	status, err := a.runLocally(ctx, planned, local.Config{Slots: flags.LocalSlots(), Offers: flags.Offers.Value, Self: self, Fatal: a.Fatal, State: dir})
	if err != nil {
		return err
	}
	if status.State != model.State_STATE_SUCCEEDED {
		a.Stderr.SampleFailure(status)
		return &app.Exit{Status: app.ExitFailed}
	}
	defer a.Stderr.Warnings(status, "")
	if err := printSample(ctx, planned.Spec); err != nil {
		return err
	}
	if !flags.Quiet {
		a.Stderr.Summary(status, "", time.Since(began))
	}
	if status.Files == nil {
		return nil
	}
	names, err := firstFiles(planned.Spec.Output)
	a.Stderr.SampleFiles(names, status.Files)
	return err
}

// printSample prints each of the job's results, under its name if it has one.
func printSample(ctx context.Context, spec *model.Spec) error {
	for i, stage := range spec.Stages {
		if !stage.WritesParts {
			continue
		}
		output := spec.OutputOf(int32(i))
		options := result.Options{Format: output.Writing.GetFormat(), OrLines: output.Writing.GetOrLines()}
		if app.BinaryOnTerminal(options.Format) || output.Name != "" {
			options.Format = "" // The sample has still been written in that format, and so has met its errors.
		}
		if output.Name != "" {
			fmt.Printf("==> %s <==\n", output.Name)
		}
		if err := app.PrintResult(ctx, filepath.Join(spec.Output, output.Name), options); err != nil && !app.HoldsOnlyFiles(err) {
			return err
		}
	}
	return nil
}

// firstFiles returns a few names from an output's _manifest.json, other than those of parts and of lists of bad records.
func firstFiles(output string) (names []string, err error) {
	const shown = 10
	text, err := os.Open(filepath.Join(output, storage.ManifestName))
	if err != nil {
		return nil, err
	}
	defer text.Close()
	list, err := storage.ReadManifestJSON(text.Name(), text)
	for file := range list.All() {
		if len(names) < shown && !storage.IsPartName(path.Base(file.Name)) && path.Dir(file.Name) != model.RejectedDir {
			names = append(names, file.Name)
		}
	}
	return names, err
}

func (a Commands) runLocally(ctx context.Context, planned *plan.Planned, config local.Config) (*model.Status, error) {
	deployment, err := local.New(config)
	if err != nil {
		return nil, err
	}
	job, err := client.New(deployment).Start(ctx, planned, client.Options{})
	if err != nil {
		return nil, err
	}
	defer job.Close()
	return job.Wait(ctx, func(*model.Status) {})
}
