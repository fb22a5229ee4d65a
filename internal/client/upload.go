package client

import (
	"context"
	"io"
	"sync/atomic"
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/storage/inputfile"
	"github.com/sheaf-mr/sheaf/internal/storage/outputs"
)

// A job with Policy.upload is submitted or retried first, and its tasks wait until a client has copied their input.
// So for the hours that this may take it owns its output as any running job does, and whatever goes on with it finds the
// copies that are there.

// cancelTimeout bounds the cancellation of a job whose upload has stopped.
const cancelTimeout = 3 * time.Second

// UploadProgress counts bytes. Total is what the job needs, of which Earlier was there already, and Sent has been added.
type UploadProgress struct{ Total, Earlier, Sent int64 }

// AwaitsUpload reports whether the job's tasks wait for Upload. A command that only looks at the job leaves that to others.
func (j *Handle) AwaitsUpload() bool { return j.Action != Found && j.Latest.GetAwaitsUpload() }

// Upload copies the input that the job's directory lacks, and lets the job run. It calls update meanwhile, unless nothing
// is missing. It also returns nil once the job waits no more for another reason, such as a cancellation.
//
// If it fails, it cancels a job that this command has started, so that a changed command can go on with that too.
func (j *Handle) Upload(ctx context.Context, update func(UploadProgress)) error {
	revision := j.Latest.Revision
	err := j.copyInput(ctx, revision, update)
	if err == nil {
		return j.finishUpload(ctx, revision)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cancelTimeout)
	defer cancel()
	if j.uploadIsOver(ctx, revision) {
		return nil
	}
	if j.Action != Attached {
		_, _ = j.Cancel(ctx) // If it stays, the same command attaches to it, and uploads the rest.
	}
	return err
}

func (j *Handle) finishUpload(ctx context.Context, revision int32) error {
	response, err := Call(ctx, j.conn, Service.FinishUpload, &model.FinishUploadRequest{Job: j.ID, Revision: revision})
	j.noteStatus(response.GetStatus(), revision)
	return err
}

// uploadIsOver reports whether a coordinator says that this revision of the job awaits no upload.
func (j *Handle) uploadIsOver(ctx context.Context, revision int32) bool {
	response, err := Try(ctx, j.conn, Service.Watch, &model.WatchRequest{Job: j.ID})
	if err != nil {
		return false
	}
	j.noteStatus(response.Status, revision)
	return !response.Status.AwaitsUpload || response.Status.Revision != revision
}

// noteStatus drops the status of another revision, so that Wait still sees the change, and checks whose job it now is.
func (j *Handle) noteStatus(status *model.Status, revision int32) {
	if status.GetRevision() == revision {
		j.Latest = status
	}
}

func (j *Handle) copyInput(ctx context.Context, revision int32, update func(UploadProgress)) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	spec, err := j.storedSpec(ctx)
	if err != nil {
		return err
	}
	files, err := j.filesToUpload(ctx, spec)
	if err != nil {
		return err
	}
	var chunks []storage.Blob
	for _, file := range files {
		chunks = append(chunks, inputfile.Chunks(ctx, file)...)
	}
	chunks, err = storage.DistinctBlobs(chunks)
	if err != nil {
		return err
	}
	output, err := outputs.At(spec.Output)
	if err != nil {
		return err
	}
	missing, err := output.MissingBlobs(ctx, j.ID, chunks)
	if err != nil || len(missing) == 0 {
		return err
	}

	total := sizeOf(chunks)
	earlier := total - sizeOf(missing)
	var sent atomic.Int64
	for i := range missing {
		missing[i] = counted(missing[i], &sent)
	}
	done := make(chan error, 1)
	go func() { done <- output.AddBlobs(ctx, j.ID, missing) }()
	tick := time.Tick(progressEvery)
	for {
		// Nothing counts as whole until all is durable.
		update(UploadProgress{Total: total, Earlier: earlier, Sent: min(sent.Load(), total-earlier-1)})
		select {
		case err := <-done:
			if err == nil {
				update(UploadProgress{Total: total, Earlier: earlier, Sent: total - earlier})
			}
			return err
		case <-tick:
			if j.uploadIsOver(ctx, revision) {
				stop()
			}
		}
	}
}

func sizeOf(chunks []storage.Blob) (size int64) {
	for _, chunk := range chunks {
		size += chunk.Size
	}
	return size
}

// counted returns a blob that adds what is read of it to a count.
func counted(blob storage.Blob, count *atomic.Int64) storage.Blob {
	open := blob.Open
	blob.Open = func() (io.ReadCloser, error) {
		content, err := open()
		return countedReader{content, count}, err
	}
	return blob
}

type countedReader struct {
	io.ReadCloser
	count *atomic.Int64
}

func (r countedReader) Read(p []byte) (int, error) {
	n, err := r.ReadCloser.Read(p)
	r.count.Add(int64(n))
	return n, err
}
