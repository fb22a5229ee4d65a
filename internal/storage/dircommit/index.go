package dircommit

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
)

func (o outputDir) ReadIndex(context.Context) (*model.Index, error) { return readIndex(o.disk, o.path) }

func readIndex(d disk, output string) (*model.Index, error) {
	source, err := storage.SourceOf(d.openBelow(output, path.Join(storage.KeptDirName, storage.IndexName)))
	if isDamage(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer source.Close()
	return storage.DecodeIndex(source, source.Size())
}

func (j *jobDir) WriteIndex(ctx context.Context, index *model.Index) error {
	j = j.reportingProgress(ctx)
	data, err := storage.EncodeIndex(index, j.id)
	if err != nil {
		return err
	}
	written := filepath.Join(j.inDir(storage.ShuffleName), storage.IndexName+"."+rand.Text())
	if err := j.disk.write(written, j.privateFileMode(), data); err != nil {
		return j.classify(err)
	}
	// Published files are durable, and a power cut should not make the next run do them all again.
	if err := j.disk.sync(written); err != nil {
		return j.classify(err)
	}
	if err := j.keep(written, storage.IndexName); errors.Is(err, storage.ErrNotKept) {
		return err
	} else if err != nil {
		return j.classify(err)
	}
	_ = j.disk.do("sync", j.inOutput(storage.KeptDirName), func() error {
		kept, err := openBelow(j.output, storage.KeptDirName)
		if err != nil {
			return err
		}
		return errors.Join(kept.Sync(), kept.Close())
	})
	return nil
}

// ReplaceIndex has no fence. If a whole job runs between its check and its rename, the next run has an old index.
func (o outputDir) ReplaceIndex(_ context.Context, index *model.Index) error {
	data, err := storage.EncodeIndex(index, index.Job)
	if err != nil {
		return err
	}
	kept, err := openBelow(o.path, storage.KeptDirName)
	if err != nil {
		return err
	}
	defer kept.Close()
	dir, temporary := int(kept.Fd()), storage.IndexName+"."+rand.Text()
	fd, err := unix.Openat(dir, temporary, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, uint32(o.job("").privateFileMode()))
	if err != nil {
		return pathError("create a file in", filepath.Join(o.path, storage.KeptDirName), err)
	}
	defer o.disk.removeKept(o.path, temporary)
	file := os.NewFile(uintptr(fd), temporary)
	_, err = file.Write(data)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	present, err := readIndex(o.disk, o.path)
	if err != nil {
		return err
	}
	if _, err := o.disk.lstat(filepath.Join(o.path, storage.JobsDirName)); !errors.Is(err, fs.ErrNotExist) || present.GetJob() != index.Job {
		return storage.ErrTaken
	}
	return o.disk.do("rename", temporary, func() error {
		return pathError("replace the index in", o.path, unix.Renameat(dir, temporary, dir, storage.IndexName))
	})
}
