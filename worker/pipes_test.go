package worker

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/storage/outputs"
)

// streams is a directory that hides its descriptors, as an object store has none.
type streams struct {
	storage.Inputs
	reader func(io.Reader) io.Reader
	writer func(io.Writer) io.Writer
}

type streamSource struct {
	storage.Source
	wrap func(io.Reader) io.Reader
}

type streamSink struct {
	storage.Sink
	wrap func(io.Writer) io.Writer
}

func (s streamSource) Range(offset, length int64) (io.Reader, error) {
	return s.wrap(io.NewSectionReader(s, offset, length)), nil
}

func (s streamSink) Stream() io.Writer { return s.wrap(s.Sink.Stream()) }

func (s streams) Open(ctx context.Context, file *model.File) (storage.Source, error) {
	source, err := s.Inputs.Open(ctx, file)
	return streamSource{source, s.reader}, err
}

type streamShuffle struct {
	storage.ShuffleStore
	streams streams
}

func (s streamShuffle) Open(ctx context.Context, claim *model.Claim) (storage.Source, error) {
	source, err := s.ShuffleStore.Open(ctx, claim)
	return streamSource{source, s.streams.reader}, err
}

func (s streamShuffle) Create(ctx context.Context, claim *model.Claim) (storage.Sink, error) {
	sink, err := s.ShuffleStore.Create(ctx, claim)
	return streamSink{sink, s.streams.writer}, err
}

type streamCommitter struct {
	storage.Committer
	streams streams
}

func (s streamCommitter) Stage(ctx context.Context, file storage.StagedFile) (storage.Sink, error) {
	sink, err := s.Committer.Stage(ctx, file)
	return streamSink{sink, s.streams.writer}, err
}

func wholeReader(r io.Reader) io.Reader { return r }
func wholeWriter(w io.Writer) io.Writer { return io.MultiWriter(w) }

func setUpStreams(t *testing.T, reader func(io.Reader) io.Reader, writer func(io.Writer) io.Writer) *leader {
	l := newLeader(t)
	startWorker(t, l, 1, t.TempDir(), func(c *Config) {
		c.Storage = func(ctx context.Context, spec *model.Spec, job string) (storage.Backend, error) {
			backend, err := outputs.Attach(ctx, spec, job)
			s := streams{backend.Inputs, reader, writer}
			return storage.Backend{Inputs: s, Shuffle: streamShuffle{backend.Shuffle, s}, Committer: streamCommitter{backend.Committer, s}}, err
		}
	})
	return l
}

func TestAJobRunsOnStreams(t *testing.T) {
	l := setUpStreams(t, wholeReader, wholeWriter)
	moreThanAPipeHolds := strings.Repeat("z", 200_000)
	j := l.accept(newJob(t, "", "rye "+moreThanAPipeHolds, "oats"))
	for stage := range j.spec.Stages {
		l.runStage(j, int32(stage))
	}
	j.wantOutput(t, "oats rye "+moreThanAPipeHolds)
}

func TestABrokenStreamIsNotTakenForItsEnd(t *testing.T) {
	cut := errors.New("connection cut")
	for message, l := range map[string]*leader{
		"in0: connection cut": setUpStreams(t, func(r io.Reader) io.Reader {
			return io.MultiReader(io.LimitReader(r, 2), iotest.ErrReader(cut))
		}, wholeWriter),
		"in0: EOF": setUpStreams(t, func(r io.Reader) io.Reader { return io.LimitReader(r, 2) }, wholeWriter),
		"connection cut": setUpStreams(t, wholeReader, func(io.Writer) io.Writer {
			r, w := io.Pipe()
			r.CloseWithError(cut)
			return w
		}),
	} {
		j := l.accept(newJob(t, "", "rye oats"))
		if o := l.ends(l.assign(j, mapStage, 0), model.Problem_CLASS_UNFIT, message); j.fileOf(o.Claim) != "" {
			t.Errorf("%s: left its file", message)
		}
	}
}
