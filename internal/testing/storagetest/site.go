package storagetest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/zeebo/xxh3"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/storage/s3"
	"github.com/sheaf-mr/sheaf/internal/testing/s3test"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// A Site is an empty directory or bucket, which a test uses as a user, a client and a worker would. Its output is "out".
type Site struct {
	*testing.T
	Root string
	// Server and Client are nil for a directory.
	Server *s3test.Server
	Client *s3.Client
	// OutputAt takes a path or a URL.
	OutputAt func(name string) storage.Output
	// Writing is how the jobs write their parts.
	Writing *model.Writing
}

// At returns the path or the URL of a name.
func (s Site) At(name string) string { return s.Root + "/" + name }

// Write makes a file.
func (s Site) Write(name, text string) {
	if s.Server != nil {
		s.Server.Write(name, text)
		return
	}
	testkit.Check(s, os.MkdirAll(filepath.Dir(s.At(name)), 0o777))
	testkit.Check(s, os.WriteFile(s.At(name), []byte(text), 0o666))
}

// Remove deletes a file.
func (s Site) Remove(name string) {
	if s.Server != nil {
		s.Server.Remove(name)
		return
	}
	testkit.Check(s, os.Remove(s.At(name)))
}

// WantOutput checks all that is in the output.
func (s Site) WantOutput(want map[string]string) {
	s.Helper()
	if s.Server == nil {
		testkit.Equal(s.T, Contents(s.T, s.At("out")), want)
		return
	}
	testkit.Equal(s.T, s.Server.Contents("out/"), want)
	testkit.Equal(s.T, s.Server.Uploads("out/"), nil)
}

// Out returns the output "out".
func (s Site) Out() storage.Output { return s.OutputAt(s.At("out")) }

// Start takes the output for a job that runs without a cluster.
func (s Site) Start(job, replace string, blobs ...storage.Blob) storage.JobOutput {
	testkit.Check(s, s.Out().Take(s.Context(), &model.Owner{Job: job, StateDir: "/state"}, replace, blobs))
	return s.Attach(s.Out(), job)
}

// Attach returns the output as a worker of the job sees it.
func (s Site) Attach(output storage.Output, job string) storage.JobOutput {
	jobOutput, err := output.ForJob(s.Context(), job)
	testkit.Check(s, err)
	return jobOutput
}

// Fill writes all of a file that has just been created, and closes it.
func Fill(sink storage.Sink, text string) error {
	var size int64
	_, err := io.WriteString(sink.Stream(), text)
	if err == nil {
		size, err = sink.Finish()
	}
	if err == nil && size != int64(len(text)) {
		err = fmt.Errorf("the file has %d bytes, not %d", size, len(text))
	}
	return errors.Join(err, sink.Close())
}

// StagePart stages an attempt's part, and returns the outcome that its worker would report.
func StagePart(job storage.Committer, claim *model.Claim, writing *model.Writing, text string) (*model.Outcome, error) {
	sink, err := job.Stage(context.Background(), storage.PartOf(claim, writing))
	if err != nil {
		return nil, err
	}
	result := &model.Result{Size: int64(len(text)), Digest: xxh3.HashString(text)}
	return &model.Outcome{Claim: claim, Result: result}, Fill(sink, text)
}

// StageParts stages a part for each text.
func (s Site) StageParts(job storage.Committer, texts ...string) storage.Manifest {
	var winners []*model.Outcome
	for task, text := range texts {
		winner, err := StagePart(job, &model.Claim{Task: int32(task), Attempt: "1-1"}, s.Writing, text)
		testkit.Check(s, err)
		winners = append(winners, winner)
	}
	return storage.ManifestOf(winners, s.Writing)
}

// Finish commits, and cleans up.
func (s Site) Finish(job storage.Committer, manifest storage.Manifest) {
	testkit.Check(s, job.Publish(s.Context(), "2-1", manifest))
	testkit.Check(s, job.CleanUp(s.Context()))
}
