// Package plan turns what a user asked for into a job's spec and the files that go with it.
// A plan follows from the input and the flags, never from the machine.
package plan

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/engine/compression"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
)

const (
	defaultMemory      = 256 << 20
	defaultMaxRecord   = 64 << 20
	defaultMaxAttempts = 4
)

// Request is a job as a user describes it. Paths are relative to the current directory, and zero means the default.
type Request struct {
	// Program is one of Builtins, a Go job's binary or package directory, or "" for a job made of commands.
	Program  string
	Builtins []string
	// Platform returns the "GOOS/GOARCH" for which a package is built. If it is nil, that is this machine's.
	Platform func(context.Context) (string, error)
	Inputs   []string
	// InputLists are files that name more inputs.
	InputLists []string
	// Unsigned has the input on S3 be read without credentials.
	Unsigned bool
	// Listed takes the place of Inputs for a caller that finds the files itself.
	Listed *Listed
	// Reading and Writing may be nil. The planner chooses Writing.Suffix.
	Reading *model.Reading
	Writing *model.Writing
	// Headers says how many lines to drop from each file. The last glob that matches counts.
	Headers []Header
	// NoSplit keeps every file in one piece.
	NoSplit bool
	// Excerpt, unless it is 0, is about how many bytes of the input are read.
	Excerpt int64
	// Output is "" if the result goes to stdout.
	Output string
	// CheckOutput, if set, may refuse the output before a stream is read that could not be read again.
	CheckOutput func(ctx context.Context, output string) error
	// Files are shipped to every task.
	Files []string
	// Named maps names in every task's directory to the files or directories that are shipped under them.
	// A name inside such a directory replaces the file there.
	Named map[string]string
	// Step holds the user's settings. The planner chooses its Builtin, Binary and Reducers.
	Step                         *model.Step
	Reducers                     *int
	SplitSize, Memory, MaxRecord int64
	Policy                       *model.Policy
	Shuffle                      model.Shuffle
	// OnCluster says that tasks will have their workers' variables and programs, and not this process's.
	OnCluster bool
	// Steps takes the place of Program, Step and Reducers for a pipeline, which is called Name.
	Steps []Step
	Name  string
}

// Listed is input that is taken as it is: there may be no files, or the same one twice.
type Listed struct {
	// Files have absolute paths, and their sizes and times as inputfile.Stat gives them.
	Files []*model.File
	// Splits holds one split for each map task, or nothing to leave the cutting to the planner. A piece may be empty,
	// and the mapper still runs on it. A compressed file must be one piece.
	Splits []*model.Split
}

// Planned is a job that is ready to be staged and submitted.
type Planned struct {
	Spec *model.Spec
	// Fingerprint is the same for the same job on the same input, whatever its output and policy.
	Fingerprint string
	SplitSize   int64
	// Shipped lists the files of all stages, by name.
	Shipped []*model.Shipped
	// Blobs is all that the spec names by digest, and can be opened until Close.
	Blobs []storage.Blob
	// Excerpt is set if the request asked for one.
	Excerpt *Excerpt
	// Hidden lists the files that the code names, and that are not shipped because they are hidden.
	Hidden []string

	input *model.Plan
	// listed is all of the input, even for an excerpt. inputsByInode is made from it when it is first needed.
	listed        []*model.File
	inputsByInode map[uint64][]*model.File
	// digests holds those of outside files, by path.
	digests map[string]string

	binaries []*os.File
	// origins holds, for each of the spec's steps, what it was made from.
	origins []Step
	// spools holds the content of each of streams.
	spools  []*os.File
	streams []storage.Blob
}

func newPlanned(spec *model.Spec) *Planned { return &Planned{Spec: spec, digests: map[string]string{}} }

// Close releases the Go jobs' binaries and the copies of streams. It is safe to repeat.
func (p *Planned) Close() {
	for _, file := range append(p.spools, p.binaries...) {
		file.Close() // which a nil one allows
	}
}

// Make plans a job, and writes nothing to its output. Every error is a refusal.
func Make(ctx context.Context, r Request) (*Planned, error) {
	p := newPlanned(&model.Spec{
		Format:    model.SpecFormat,
		Memory:    cmp.Or(r.Memory, defaultMemory),
		MaxRecord: cmp.Or(r.MaxRecord, defaultMaxRecord),
		Reading:   proto.CloneOf(cmp.Or(r.Reading, &model.Reading{})),
		Writing:   proto.CloneOf(cmp.Or(r.Writing, &model.Writing{})),
		Policy:    proto.CloneOf(cmp.Or(r.Policy, &model.Policy{})),
	})
	p.Spec.Policy.MaxAttempts = cmp.Or(p.Spec.Policy.MaxAttempts, defaultMaxAttempts)
	if err := p.fill(ctx, r); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

func (p *Planned) fill(ctx context.Context, r Request) (err error) {
	spec := p.Spec
	if err := checkFlags(r); err != nil {
		return err
	}
	if r.Output != "" {
		if spec.Output, err = storage.Locate(r.Output); err != nil {
			return fmt.Errorf("output: %w", err)
		}
	}
	if codec := spec.Writing.GetCompression(); codec != "" {
		if spec.Writing.Suffix, err = compression.Suffix(codec); err != nil {
			return err
		}
	}
	files, programs, err := p.survey(ctx, r)
	if err != nil {
		return err
	}
	p.listed = files
	spec.InputFiles = int64(len(files))
	for _, file := range files {
		spec.InputBytes += file.Size
	}
	in := cutter{files: files, heads: p.heads(ctx), reading: spec.Reading, cutsCSV: r.SplitSize != 0, noSplit: r.NoSplit}
	if r.Excerpt > 0 {
		if files, err = p.takeExcerpt(in, r.Excerpt); err != nil {
			return err
		}
		r.Listed = &Listed{Splits: p.Excerpt.splits()}
	}
	if err := p.addSteps(r, programs); err != nil {
		return err
	}
	step := spec.Steps[0]
	if step.Reducers > 0 || len(spec.Steps) > 1 {
		spec.Shuffle = r.Shuffle
	}

	p.SplitSize = cmp.Or(r.SplitSize, defaultSplitSize(spec.InputBytes))
	in.splitSize = p.SplitSize
	plan := &model.Plan{Files: files}
	if r.Listed != nil && len(r.Listed.Splits) > 0 {
		plan.Splits = r.Listed.Splits
		if int64(len(plan.Splits)) > maxSplits(step) {
			return fmt.Errorf("the input needs %s map tasks, and this job may have %s",
				humanize.Comma(int64(len(plan.Splits))), humanize.Comma(maxSplits(step)))
		}
	} else if plan.Splits, err = in.splits(maxSplits(step)); err != nil {
		return err
	}
	if step.Sampled() && p.Excerpt != nil {
		plan.Sample = &model.Split{Pieces: p.Excerpt.pieces}
	} else if step.Sampled() {
		if plan.Sample, err = in.sample(spec.InputBytes, int64(step.Reducers)); err != nil {
			return err
		}
	}
	if err := p.setInput(plan); err != nil {
		return err
	}
	spec.Stages = model.LayOut(spec.Steps, len(plan.Splits), cmp.Or(r.SplitSize, minSplitSize))
	if err := checkStages(spec.Stages); err != nil {
		return err
	}
	if err := p.ship(ctx, r); err != nil {
		return err
	}
	return p.seal()
}

// survey lists the input while it asks the programs for their shapes, since either may take a while.
func (p *Planned) survey(ctx context.Context, r Request) (files []*model.File, programs []stepProgram, err error) {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		programs, err = p.describe(ctx, r)
		return err
	})
	group.Go(func() (err error) {
		files, err = p.findInput(ctx, r)
		return err
	})
	err = group.Wait()
	p.Blobs = append(p.Blobs, p.streams...)
	return files, programs, err
}

// seal checks the finished spec's size, and takes its fingerprint.
func (p *Planned) seal() error {
	if size := proto.Size(p.Spec); size > model.MaxSpecBytes {
		return fmt.Errorf("the job's commands, --env and --param take %s, and the limit is %s: ship large values with --file",
			humanize.IBytes(uint64(size)), humanize.IBytes(model.MaxSpecBytes))
	}
	blob, err := encode(p.Spec.Identity())
	p.Fingerprint = blob.Digest
	return err
}

func (p *Planned) addMessage(message proto.Message) (digest string, err error) {
	blob, err := encode(message)
	p.Blobs = append(p.Blobs, blob)
	return blob.Digest, err
}

func encode(message proto.Message) (storage.Blob, error) {
	data, err := proto.MarshalOptions{Deterministic: true}.Marshal(message)
	return storage.BlobOf(data), err
}

// shortName makes a name of the start of what may be a whole script.
func shortName(name string) string {
	const longest = 40
	runes := []rune(strings.Join(strings.Fields(name), " "))
	if len(runes) > longest {
		return string(runes[:longest-3]) + "..."
	}
	return string(runes)
}
