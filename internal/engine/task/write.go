package task

import (
	"fmt"
	"io"

	"github.com/zeebo/xxh3"

	"github.com/sheaf-mr/sheaf/internal/engine/compression"
	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/engine/shuffle"
	"github.com/sheaf-mr/sheaf/internal/engine/stopwatch"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// outputFile is the one file that an attempt writes. Trouble with it is never the user's failure.
type outputFile struct {
	a    *Attempt
	file io.WriteCloser // nil until it is needed
}

func (f *outputFile) create() (err error) {
	if f.file == nil {
		f.file, err = f.a.host.Create(f.a.content == model.Result_CONTENT_LINES)
	}
	return err
}

func (f *outputFile) close() error {
	if f.file == nil {
		return nil
	}
	return f.a.unwritable(f.file.Close())
}

func (f *outputFile) Write(p []byte) (int, error) {
	if err := f.create(); err != nil {
		return 0, err
	}
	n, err := f.file.Write(p)
	f.a.meter.out.Add(int64(n))
	return n, f.a.unwritable(err)
}

func (a *Attempt) unwritable(err error) error {
	if err == nil {
		return nil
	}
	err = fmt.Errorf("cannot write the output of %s under %s: %w", a.Name(), a.task.Spec.Output, err)
	return failure{model.AsProblem(err, model.Problem_CLASS_UNFIT), err}
}

func (a *Attempt) write(fill func(*outputFile) error) error {
	file := &outputFile{a: a}
	defer func() { _ = file.close() }() // also after a panic
	if err := fill(file); err != nil {
		return err
	}
	return file.close()
}

// writing says how the stage's parts are stored.
func (a *Attempt) writing() *model.Writing { return a.task.Spec.OutputOf(a.task.Claim.Stage).Writing }

// writePart writes what produce emits, in the order of emission.
func (a *Attempt) writePart(produce func(*Output) error) (*model.Result, error) {
	digest := xxh3.New()
	err := a.write(func(file *outputFile) error {
		// Even an empty part has a file, unless it is to be left out. One whose name depends on its rows must wait for them.
		needsFile := !a.writing().GetOmitEmpty()
		if needsFile && (!a.writing().GetOrLines() || a.task.Replay != nil) {
			if err := file.create(); err != nil {
				return err
			}
		}
		if err := a.fillPart(io.MultiWriter(digest, file), produce); err != nil || !needsFile {
			return err
		}
		return file.create()
	})
	return &model.Result{Size: a.meter.out.Load(), Digest: digest.Sum64(), Content: a.content}, err
}

func (a *Attempt) fillPart(file io.Writer, produce func(*Output) error) error {
	table, err := a.partTable()
	if err != nil {
		return err
	}
	stored := &compressor{stored: file}
	if table == nil || !table.Info().Binary {
		stored.how = a.writing()
	}
	part := timedWriter{stored, stopwatch.Storage}
	if table == nil {
		err = a.writeLines(format.NewPartWriter(a.task.Spec, part), produce)
	} else {
		linesTo := func() io.Writer {
			stored.how = a.writing()
			return part
		}
		err = a.writeTable(table, part, linesTo, produce)
	}
	if err != nil {
		return err
	}
	return stored.finish()
}

func (a *Attempt) writeLines(part *format.LineWriter, produce func(*Output) error) error {
	out := &Output{Emitter: Emitter{pairs: part}, part: part, sinkErr: part.Err}
	out.ints = asText{out}
	if err := produce(out); err != nil {
		return err
	}
	a.stats.RecordsOut = part.Records()
	return part.Close()
}

// writeShuffle writes the sorter's records, but for those that divert takes. divert may be nil.
func (a *Attempt) writeShuffle(sorter *shuffle.Sorter, divert shuffle.Diverter) (*model.Result, error) {
	var summary shuffle.Summary
	err := a.write(func(file *outputFile) (err error) {
		summary, err = sorter.FinishExcept(timedWriter{file, stopwatch.Shuffle}, divert)
		return err
	})
	a.stats.RecordsOut += summary.Records
	a.stats.Spills = summary.Spills
	return &model.Result{Size: summary.Size, Digest: summary.Digest}, err
}

// shuffleConfig leaves a little of the task's budget for the buffers of input and output.
func (a *Attempt) shuffleConfig(partitions int) shuffle.Config {
	memory := a.besideTable(a.task.Spec.Memory)
	return shuffle.Config{
		Partitions: partitions, Memory: memory - min(memory/8, 2<<20), Limit: a.besideTable(a.task.MemoryLimit), Scratch: a.task.Scratch,
		Compress: a.task.Spec.CompressShuffle,
	}
}

// A compressor stores a part as its job asks. It starts with the first write, so that a part which is to be left out
// for being empty has no bytes: that is how commit knows it.
type compressor struct {
	how     *model.Writing
	stored  io.Writer
	encoder io.WriteCloser
}

func (c *compressor) Write(p []byte) (n int, err error) {
	if c.how.GetCompression() == "" {
		return c.stored.Write(p)
	}
	if c.encoder == nil {
		if c.encoder, err = compression.NewWriter(c.how.Compression, c.stored); err != nil {
			return 0, Permanent(err)
		}
	}
	return c.encoder.Write(p)
}

func (c *compressor) finish() error {
	if c.how.GetCompression() == "" || c.encoder == nil && c.how.OmitEmpty {
		return nil
	}
	if _, err := c.Write(nil); err != nil {
		return err
	}
	return c.encoder.Close()
}

// A timedWriter charges its writes to an activity.
type timedWriter struct {
	io.Writer
	stopwatch.Activity
}

func (w timedWriter) Write(p []byte) (int, error) {
	defer w.Start().Stop()
	return w.Writer.Write(p)
}
