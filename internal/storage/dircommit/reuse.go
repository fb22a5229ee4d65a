package dircommit

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/zeebo/xxh3"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
)

// publishedFiles looks at each file when it is asked for that, since a listing of a directory gives no sizes.
type publishedFiles struct {
	disk   disk
	output string
}

func (o outputDir) Published(context.Context) (storage.Published, error) {
	return publishedFiles{o.disk, o.path}, nil
}

func (j *jobDir) Published(ctx context.Context) (storage.Published, error) {
	return publishedFiles{j.reportingProgress(ctx).disk, j.output}, nil
}

func (p publishedFiles) Stamp(file storage.ListedFile) (uint64, bool) {
	if storage.CheckFileName(file.Name) != nil {
		return 0, false
	}
	info, err := p.disk.lstat(filepath.Join(p.output, file.Name))
	if err != nil || !info.Mode().IsRegular() || info.Size() != file.Size {
		return 0, false
	}
	stat := info.Sys().(*syscall.Stat_t)
	var fields []byte
	for _, field := range []uint64{stat.Ino, uint64(info.Size()), uint64(info.ModTime().UnixNano()), uint64(storage.ChangeTime(stat))} {
		fields = binary.LittleEndian.AppendUint64(fields, field)
	}
	return xxh3.Hash(fields), true
}

func (p publishedFiles) Open(_ context.Context, name string) (storage.Source, error) {
	return storage.SourceOf(p.open(name))
}

func (p publishedFiles) open(name string) (*os.File, error) {
	if name != storage.ManifestName && storage.CheckFileName(name) != nil {
		return nil, fmt.Errorf("%q: %w", name, fs.ErrNotExist)
	}
	return p.disk.openBelow(p.output, name)
}

// Restage makes a hard link or, on a file system that refuses one, a copy.
func (j *jobDir) Restage(ctx context.Context, from storage.ListedFile, stamp uint64, to storage.StagedFile) error {
	j = j.reportingProgress(ctx)
	result := publishedFiles{j.disk, j.output}
	changed := fmt.Errorf("%s is not as its task wrote it: %w", j.inOutput(from.Name), fs.ErrNotExist)
	source, err := result.open(from.Name)
	if err != nil {
		return errors.Join(changed, err)
	}
	defer source.Close()
	before, err := source.Stat()
	if err != nil {
		return storage.Unfit(err)
	}
	if _, intact := storage.Intact(ctx, result, slices.Values([]storage.ListedFile{from}), stamp); !intact {
		return changed
	}
	staged := j.stagedPath(to)
	if j.disk.link(j.inOutput(from.Name), staged) != nil {
		return j.stageCopy(ctx, source, from, to, changed)
	}
	// The link is made by name, so it may be to a file that has come since the check.
	after, err := j.disk.lstat(staged)
	if err == nil && (!os.SameFile(before, after) || !after.ModTime().Equal(before.ModTime()) || after.Size() != from.Size) {
		j.Discard(to)
		return changed
	}
	if err == nil {
		err = j.disk.sync(staged, filepath.Dir(staged))
	}
	return j.classify(err)
}

func (j *jobDir) stageCopy(ctx context.Context, source *os.File, from storage.ListedFile, to storage.StagedFile, changed error) error {
	sink, err := j.Stage(ctx, to)
	if err != nil {
		return err
	}
	defer sink.Close()
	same, err := from.Matches(io.TeeReader(diskReader{j.disk, source}, sink.Stream()))
	if err == nil && !same {
		j.Discard(to)
		return changed
	}
	if err == nil {
		_, err = sink.Finish()
	}
	return storage.Unfit(err)
}

// checkLinked guards a part that Restage has linked, since a write to the published file changes the staged one too.
// It reads the part only if that has been written to since the job took the output.
func (j *jobDir) checkLinked(path string, info fs.FileInfo, digest uint64) error {
	if links(info) == 1 {
		return nil
	}
	taken, err := j.disk.stat(j.inDir(storage.OwnerName))
	if err != nil || info.ModTime().Before(taken.ModTime()) {
		return err
	}
	same, err := j.disk.hasContent(path, info.Size(), digest)
	if err == nil && !same {
		return storage.Permanent("a part in %s was changed while the job ran, and the job had reused it: run the job again with --fresh", j.output)
	}
	return err
}

func links(info fs.FileInfo) int { return int(info.Sys().(*syscall.Stat_t).Nlink) }

// StillStaged ignores the part's name, which a staged file gets only when it is published.
func (j *jobDir) StillStaged(ctx context.Context, maker *model.Claim, part *storage.ListedFile, files *model.StagedFiles) error {
	j = j.reportingProgress(ctx)
	if part != nil {
		if err := j.checkStaged(j.stagedPath(storage.StagedFile{Claim: maker}), part.Size, part.Digest); err != nil {
			return err
		}
	}
	if files == nil {
		return nil
	}
	data, err := j.ReadList(ctx, maker)
	if err != nil {
		return err
	}
	list, err := storage.DecodeFileList(data, files)
	if err != nil {
		return fmt.Errorf("%s: %w", j.listPath(maker), err)
	}
	for file := range list.All() {
		if err := j.checkStaged(filepath.Join(j.filesDir(maker), file.Name), file.Size, file.Digest); err != nil {
			return err
		}
	}
	return nil
}

// checkStaged returns nil if a staged file is fit to be published, and fs.ErrNotExist if there is none.
func (j *jobDir) checkStaged(path string, size int64, digest uint64) error {
	info, err := j.disk.stat(path)
	if err != nil {
		return err
	}
	if info.Size() != size {
		return storage.Permanent("the staged file %s has %d bytes, and its task wrote %d", path, info.Size(), size)
	}
	return j.checkLinked(path, info, digest)
}

func (c commit) checkStaying(want storage.ManifestEntry) error {
	return c.disk.do("stat", c.inOutput(want.Name), func() error {
		kind, size, err := c.tree.stat(want.Name)
		if err == nil && (kind != syscall.S_IFREG || size != want.Size) {
			return storage.StayingFileError(c.output, want.Name)
		}
		return err
	})
}

// dropLinks deletes what is left in staging of files that have a second name: parts that have shifted, and the links
// of losers. Deleting a link changes the file's ctime, so this cannot wait until its stamp is in the index.
func (c commit) dropLinks() error {
	return c.disk.scan(c.staging, func(entry fs.DirEntry) error {
		info, err := entry.Info()
		if err != nil || !info.Mode().IsRegular() || links(info) == 1 || entry.Name() == storage.SuccessName {
			return storage.Ignore(err, fs.ErrNotExist)
		}
		return c.disk.removeAll(c.inStaging(entry.Name()))
	})
}
