package s3commit

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"slices"

	"golang.org/x/sync/semaphore"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/storage/s3"
)

const (
	// filesPerCheck is how many uploads an attempt begins between two looks at the owner record. If the job has ended,
	// the clean-up may have missed those, and the attempt has only seconds to abort them.
	filesPerCheck = 256
	// stagingMemory is for all the files that one attempt is sending.
	stagingMemory = 2 * s3.WriterMemory
)

// pendingFiles is what an attempt stores so that the commit can complete the uploads of its list.
type pendingFiles struct {
	Format int `json:"format"`
	// Uploads are in the list's order.
	Uploads []*s3.Upload `json:"uploads"`
}

const pendingFilesFormat = 1

func (j jobOutput) listURL(claim *model.Claim) string {
	return j.jobURL(j.id, listsName, storage.AttemptFileName(claim))
}

func (j jobOutput) pendingFilesURL(claim *model.Claim) string {
	return j.jobURL(j.id, filesName, storage.AttemptFileName(claim))
}

// StageFiles stores the list first, since that is the intent of all its uploads.
func (j jobOutput) StageFiles(ctx context.Context, claim *model.Claim, dir string, files storage.FileList) error {
	for file := range files.All() {
		if err := s3.CheckKey(j.at(file.Name)); err != nil {
			return j.refusedName(file.Name, err)
		}
	}
	if err := j.checkRunning(ctx); err != nil {
		return err
	}
	if err := j.putChecked(ctx, j.listURL(claim), files.Encoded(), j.checkRunning); err != nil {
		return storage.Unfit(err)
	}
	uploads, err := j.sendFiles(ctx, dir, files)
	if err == nil {
		err = j.storePending(ctx, j.pendingFilesURL(claim), pendingFiles{Format: pendingFilesFormat, Uploads: uploads})
	}
	if err != nil {
		slices.Reverse(uploads) // The clean-up is sure to find all but the last ones.
		j.abortOwn(ctx, uploads...)
	}
	return storage.Unfit(err)
}

func (j jobOutput) refusedName(name string, err error) error {
	return storage.Permanent("cannot publish %q in %s: %v", name, j.url, err)
}

// sendFiles returns the uploads that it has begun even if it fails.
func (j jobOutput) sendFiles(ctx context.Context, dir string, files storage.FileList) (uploads []*s3.Upload, err error) {
	memory := semaphore.NewWeighted(stagingMemory)
	send := func(ctx context.Context, file storage.ListedFile) (*s3.Upload, error) {
		held := min(file.Size, s3.WriterMemory)
		if err := memory.Acquire(ctx, held); err != nil {
			return nil, err
		}
		defer memory.Release(held)
		return j.sendFile(ctx, dir, file)
	}
	for batch := range slices.Chunk(slices.Collect(files.All()), filesPerCheck) {
		begun, err := s3.Map(ctx, j.client, batch, send)
		uploads = append(uploads, begun...)
		if err == nil {
			err = j.checkRunning(ctx)
		}
		if err != nil {
			return uploads, err
		}
	}
	return uploads, nil
}

func (j jobOutput) sendFile(ctx context.Context, dir string, file storage.ListedFile) (*s3.Upload, error) {
	upload, err := j.client.Begin(ctx, j.at(file.Name), "")
	if errors.Is(err, s3.ErrBadKey) {
		return nil, j.refusedName(file.Name, s3.ErrBadKey)
	}
	if err != nil {
		return nil, err
	}
	return upload, j.send(ctx, upload, func(to io.Writer) error { return copyListed(to, dir, file) })
}

// copyListed fails if the file is no longer as it was listed.
func copyListed(to io.Writer, dir string, file storage.ListedFile) error {
	source, err := storage.OpenLocalFile(dir, file.Name)
	if errors.Is(err, fs.ErrNotExist) {
		return storage.LateWriteError(file.Name)
	}
	if err != nil {
		return err
	}
	defer source.Close()
	same, err := file.Matches(io.TeeReader(io.LimitReader(source, file.Size+1), to))
	if err == nil && !same {
		return storage.LateWriteError(file.Name)
	}
	return err
}

func (j jobOutput) ReadList(ctx context.Context, claim *model.Claim) ([]byte, error) {
	return j.readOwn(ctx, j.listURL(claim))
}

// readOwn reads one of the job's files, of any size.
func (j jobOutput) readOwn(ctx context.Context, url string) ([]byte, error) {
	return j.readWhole(ctx, url, func() error { return j.whyMissing(ctx, url) })
}

func (o output) readWhole(ctx context.Context, url string, whyGone func() error) ([]byte, error) {
	content, err := storage.ReadWhole(storage.OpenObject(ctx, o.client, url, whyGone))
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return io.ReadAll(content)
}

// uploadsOf returns the uploads that an attempt has staged for its list.
func (j jobOutput) uploadsOf(ctx context.Context, list storage.StagedList) ([]*s3.Upload, error) {
	url := j.pendingFilesURL(list.Claim)
	data, err := j.readOwn(ctx, url)
	if err != nil {
		return nil, err
	}
	var pending pendingFiles
	err = json.Unmarshal(data, &pending)
	if pending.Format > pendingFilesFormat {
		return nil, storage.Permanent("%s was written by a newer Sheaf: upgrade sheaf", url)
	}
	if err != nil || len(pending.Uploads) != list.Files.Len() {
		return nil, storage.Permanent("%s is corrupt", url)
	}
	rest := pending.Uploads
	for file := range list.Files.All() {
		if rest[0] == nil || rest[0].Size != file.Size {
			return nil, storage.Permanent("%s is corrupt: it does not describe %q", url, file.Name)
		}
		rest[0].URL = j.at(file.Name)
		rest = rest[1:]
	}
	return pending.Uploads, nil
}

// DiscardFiles leaves the list, by which the clean-up finds any upload that remains.
func (j jobOutput) DiscardFiles(claim *model.Claim) {
	ctx, cancel := s3.BestEffort(context.Background())
	defer cancel()
	files, err := j.readIntents(ctx, j.listURL(claim))
	if err != nil || files.Len() == 0 {
		return
	}
	if uploads, err := j.uploadsOf(ctx, storage.StagedList{Claim: claim, Files: files}); err == nil {
		_ = s3.Each(ctx, j.client, uploads, j.client.Abort)
	}
}
