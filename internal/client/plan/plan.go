// Package plan turns a Request into a job's spec and the blobs that go with it: it lists and splits the input, builds
// the programs, and finds the files to ship. It also compares a new spec with a stored one, to decide which finished
// stages a job can keep. Pure packages below it make the steps: chain reads the flags, dataset reads a Python job's
// graph, graph builds what either asks for, and recipe gives each stage its fingerprint.
//
// It never talks to a coordinator, and the splits and stages never depend on how many workers or cores there are.
package plan

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/client/plan/chain"
	"github.com/sheaf-mr/sheaf/internal/client/plan/graph"
	"github.com/sheaf-mr/sheaf/internal/client/plan/recipe"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
)

const (
	defaultMemory      = 256 << 20
	defaultMaxRecord   = 64 << 20
	defaultMaxAttempts = 4
)

// Planned is a job that is ready to be submitted.
type Planned struct {
	Spec *model.Spec
	// Fingerprint is the same for the same job on the same input, whatever its output and policy.
	Fingerprint string
	SplitSize   int64
	// ChoosesReducers says that no flag sets the number of any step's reducers.
	ChoosesReducers bool
	// Shipped lists the files of all stages, by name.
	Shipped []*model.Shipped
	// Blobs is all that the spec names by digest, and can be opened until Close.
	Blobs []storage.Blob
	// Excerpt is the input of --sample, if the request asked for that.
	Excerpt *Excerpt
	// Hidden lists the files that the code names, and that are not shipped because they are hidden.
	Hidden []string
	// Columns is nil unless the job reads or writes rows.
	Columns *Columns
	// Warnings are of what the user may not have meant.
	Warnings []string

	input *model.Plan
	// allInput is every file of the first input, even for an excerpt. inputsByInode is made from it when it is first needed.
	allInput      []*model.File
	inputsByInode map[uint64][]*model.File
	// digests caches the digests of the files that the code uses and that are not shipped, by path.
	digests map[string]string

	binaries []*os.File
	// graph says of each of the spec's steps which of the request's it came from.
	graph *graph.Graph
	// python is nil unless the job is a Python file.
	python *pythonJob
	// streams are the inputs that can be read only once, and streamCopies holds a temporary copy of each.
	streamCopies []*os.File
	streams      []storage.Blob
}

func newPlanned(spec *model.Spec) *Planned { return &Planned{Spec: spec, digests: map[string]string{}} }

// Close releases the Go jobs' binaries and the copies of streams. It may be called twice.
func (p *Planned) Close() {
	for _, file := range append(p.streamCopies, p.binaries...) {
		file.Close() // A nil file may be closed too.
	}
}

// Make plans a job, and writes nothing to its output.
func Make(ctx context.Context, r Request, target Target) (*Planned, error) {
	p := newPlanned(&model.Spec{
		Format:    model.SpecFormat,
		Memory:    cmp.Or(r.Memory, defaultMemory),
		MaxRecord: cmp.Or(r.MaxRecord, defaultMaxRecord),
		Reading:   proto.CloneOf(cmp.Or(r.Reading, &model.Reading{})),
		Policy:    proto.CloneOf(cmp.Or(r.Policy, &model.Policy{})),
	})
	if r.Incremental {
		p.Spec.Incremental, p.Spec.CompressShuffle = true, true
		// Map output is kept with the result, and so cannot be left on the workers.
		r.SharedShuffle, r.Rerun.Overwrite = true, true
	}
	p.Spec.Policy.MaxAttempts = cmp.Or(p.Spec.Policy.MaxAttempts, defaultMaxAttempts)
	p.Spec.Policy.Upload = r.Upload
	p.Spec.Policy.Name = r.Name
	if err := p.fill(ctx, r, target); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

func (p *Planned) fill(ctx context.Context, r Request, target Target) (err error) {
	spec := p.Spec
	if err := r.check(); err != nil {
		return err
	}
	if r.Output != "" {
		if spec.Output, err = storage.Locate(r.Output); err != nil {
			return fmt.Errorf("output: %w", err)
		}
	}
	find := p.designChain
	if r.Steps[0].isPython() {
		find = p.designPython
	}
	job, inputs, err := find(ctx, r, target)
	if err != nil {
		return err
	}
	p.ChoosesReducers = !slices.ContainsFunc(r.Steps, func(step Step) bool { return step.Reducers != nil })
	p.allInput = inputs[0].splitter.Files
	p.measure(inputs)
	if r.Excerpt > 0 {
		if err := p.takeExcerpt(inputs, r.Excerpt); err != nil {
			return err
		}
	}
	if err := p.addSteps(job, inputs); err != nil {
		return err
	}
	p.warnOfEmptyCompressed(inputs)
	p.warnOfCSVAsLines(inputs[0])
	if spec.Reading.FilePaths {
		if err := p.checkFileNames(spec.Steps[0].Mapper, p.allInput); err != nil {
			return err
		}
	}
	shuffles := spec.Steps[0].Reducers > 0 || len(spec.Steps) > 1
	// Without a cluster the output's directory serves the one worker, and outlasts it.
	if shuffles && target.OnCluster && !r.SharedShuffle {
		spec.Shuffle = model.Shuffle_SHUFFLE_WORKERS
	}
	p.orderSources(inputs)
	if err := p.addStages(r, inputs); err != nil {
		return err
	}
	job.nameStages(spec.Stages)
	if err := p.addNeeds(r); err != nil {
		return err
	}
	if err := p.ship(ctx, r, target); err != nil {
		return err
	}
	recipe.Fingerprint(spec)
	if err := p.setFingerprint(); err != nil {
		return err
	}
	return r.Rerun.Keep.check(spec)
}

// designChain reads the flags of the request's steps, and finds and inspects their inputs.
func (p *Planned) designChain(ctx context.Context, r Request, target Target) (design, []*input, error) {
	inputs, steps, err := p.findInputsAndPrograms(ctx, r, target)
	if err != nil {
		return nil, nil, err
	}
	return chainDesign{steps, r, inputs[0]}, inputs, p.inspect(ctx, r, steps, inputs)
}

// findInputsAndPrograms lists the inputs while it asks the programs for their shapes, since either may take a while.
func (p *Planned) findInputsAndPrograms(ctx context.Context, r Request, target Target) (inputs []*input, steps *chain.Chain, err error) {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		steps, err = p.describe(ctx, r, target)
		return err
	})
	group.Go(func() (err error) {
		inputs, err = p.findInputs(ctx, r)
		return err
	})
	err = group.Wait()
	p.Blobs = append(p.Blobs, p.streams...)
	return inputs, steps, err
}

// setFingerprint checks the finished spec's size, and takes its fingerprint.
func (p *Planned) setFingerprint() error {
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
