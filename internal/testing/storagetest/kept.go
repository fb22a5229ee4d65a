package storagetest

import (
	"github.com/zeebo/xxh3"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// ListedPart describes a part that holds a text.
func ListedPart(task int32, text string) storage.ListedFile {
	return storage.ListedFile{Name: storage.PartName(task), Size: int64(len(text)), Digest: xxh3.HashString(text)}
}

// PartEntry is ListedPart for a manifest.
func PartEntry(task int32, text string) storage.ManifestEntry {
	return new(trialJob).entryOf(&model.Claim{Task: task, Attempt: "1-5"}, text)
}

// Stamp returns the stamp that a file of the output has now.
func (s Site) Stamp(file storage.ListedFile) uint64 {
	return stampOfFile(testkit.Must(s.Out().Published(s.Context())), file.Name, file.Size)
}

// Keep has a job keep a shuffle file, which holds the job's id, and returns the attempt that has made it.
func (s Site) Keep(to storage.Keeper, job string, task int32) *model.Claim {
	claim := mapOf(job, task)
	sink, err := to.KeptShuffle().Create(s.Context(), claim)
	testkit.Check(s, err)
	testkit.Check(s, Fill(sink, job))
	return claim
}

// IndexOf returns an index that names the shuffle files of these attempts.
func IndexOf(makers ...*model.Claim) *model.Index {
	index := new(model.Index)
	for _, maker := range makers {
		index.Tasks = append(index.Tasks, &model.KnownTask{Result: &model.Result{Size: 1, Origin: &model.Origin{Claim: maker}}})
	}
	return index
}

// FinishKeeping commits one part, writes an index of these attempts, and cleans up.
func (s Site) FinishKeeping(job storage.JobOutput, makers ...*model.Claim) {
	testkit.Check(s, job.Publish(s.Context(), "2-1", s.StageParts(job, "part\n")))
	testkit.Check(s, job.WriteIndex(s.Context(), IndexOf(makers...)))
	testkit.Check(s, job.CleanUp(s.Context()))
}

// RunKeeping runs a whole job that keeps one shuffle file.
func (s Site) RunKeeping(id, replace string) *model.Claim {
	job := s.Start(id, replace)
	maker := s.Keep(job, id, 0)
	s.FinishKeeping(job, maker)
	return maker
}

// WantKept checks that the output keeps the index of this job, the shuffle files of these attempts, and nothing else.
func (s Site) WantKept(job string, makers ...*model.Claim) {
	s.Helper()
	want := map[string]string{storage.IndexName: string(testkit.Must(storage.EncodeIndex(IndexOf(makers...), job)))}
	for _, maker := range makers {
		want[storage.KeptFileName(maker, "")] = maker.Job
	}
	if s.Server == nil {
		testkit.Equal(s.T, Contents(s.T, s.At("out/"+storage.KeptDirName)), want)
		return
	}
	testkit.Equal(s.T, s.Server.Contents("out/"+storage.KeptDirName+"/"), want)
}
