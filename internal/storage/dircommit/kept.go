package dircommit

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
)

// A file reaches the kept directory, and so does that directory itself, by a rename out of the job's shuffle directory.
// That fences a late attempt, since a take-over renames the shuffle directory, and a clean-up deletes it first.
// The kept directory is only ever used through a descriptor that was opened through no link.

// isDamage reports whether err comes from what is in the kept directory, or from its modes, and not from this machine.
func isDamage(err error) bool {
	return storage.IsAny(err, fs.ErrNotExist, fs.ErrPermission, fs.ErrExist, syscall.ENOTDIR, syscall.EISDIR, syscall.ELOOP,
		syscall.ENXIO, syscall.EOPNOTSUPP, syscall.EXDEV, syscall.ENAMETOOLONG, syscall.EINVAL)
}

// keep moves a file from the shuffle directory to the kept one. If that is beyond repair, the file stays where it is,
// and the error is storage.ErrNotKept.
func (j *jobDir) keep(from, name string) (err error) {
	for range 3 {
		err = j.disk.do("rename", from, func() error { return moveToKept(j.output, from, name) })
		if !isDamage(err) {
			return err
		}
		if err := j.repairKeptDir(name); !isDamage(err) && err != nil {
			return err
		}
	}
	return cmp.Or(j.checkOwner(), storage.ErrNotKept)
}

func moveToKept(output, from, name string) error {
	kept, err := openBelow(output, storage.KeptDirName)
	if err != nil {
		return err
	}
	defer kept.Close()
	return pathError("rename", from, unix.Renameat(unix.AT_FDCWD, from, int(kept.Fd()), name))
}

// repairKeptDir makes the kept directory, or clears what keeps a file from taking this name there.
func (j *jobDir) repairKeptDir(name string) error {
	kept := j.inOutput(storage.KeptDirName)
	info, err := j.disk.lstat(kept)
	if err == nil && info.IsDir() {
		if err := j.allowOwner(kept, info); err != nil {
			return err
		}
		info, err := j.disk.lstat(filepath.Join(kept, name))
		if err == nil && info.IsDir() {
			j.disk.removeKept(j.output, name)
		}
		return err
	}
	if err == nil {
		_ = j.disk.unlink(kept) // It spares a directory that another attempt has made since.
	}
	made := filepath.Join(j.inDir(storage.ShuffleName), rand.Text())
	if err := j.disk.mkdir(made, j.privateDirMode()); err != nil {
		return err
	}
	return j.disk.do("rename", made, func() error {
		return pathError("rename", made, renameIfFree(unix.AT_FDCWD, made, unix.AT_FDCWD, kept))
	})
}

// allowOwner undoes a chmod that has locked a directory's owner out.
func (j *jobDir) allowOwner(dir string, info fs.FileInfo) error {
	if info.Mode().Perm()&0o700 == 0o700 {
		return nil
	}
	return j.disk.do("chmod", dir, func() error { return os.Chmod(dir, info.Mode()|0o700) })
}

// removeKept deletes an entry of the kept directory, whatever it is, if it can.
func (d disk) removeKept(output, name string) {
	_ = d.do("remove", filepath.Join(output, storage.KeptDirName, name), func() error {
		kept, err := openBelow(output, storage.KeptDirName)
		if err != nil {
			return err
		}
		defer kept.Close()
		if unix.Unlinkat(int(kept.Fd()), name, 0) == nil {
			return nil
		}
		root, err := os.OpenRoot(output)
		if err != nil {
			return err
		}
		defer root.Close()
		return root.RemoveAll(path.Join(storage.KeptDirName, name))
	})
}

// A keptStore writes each file as a shuffleStore does, and keeps it once it is finished.
type keptStore struct{ shuffleStore }

func (j *jobDir) KeptShuffle() storage.ShuffleStore { return keptStore{shuffleStore{j}} }

func (s keptStore) isOwn(claim *model.Claim) bool { return claim.Job == "" || claim.Job == s.job.id }

func (s keptStore) Create(ctx context.Context, claim *model.Claim) (storage.Sink, error) {
	sink, err := s.shuffleStore.Create(ctx, claim)
	if err != nil {
		return nil, err
	}
	return keptSink{sink, s, claim}, nil
}

type keptSink struct {
	storage.Sink
	store keptStore
	claim *model.Claim
}

func (s keptSink) Finish() (int64, error) {
	size, err := s.Sink.Finish()
	if err != nil {
		return 0, err
	}
	job := s.store.job
	err = job.keep(s.store.path(s.claim), storage.KeptFileName(s.claim, job.id))
	return size, job.classify(storage.Ignore(err, storage.ErrNotKept))
}

func (s keptStore) Open(ctx context.Context, claim *model.Claim) (storage.Source, error) {
	file, err := s.job.disk.openBelow(s.job.output, path.Join(storage.KeptDirName, storage.KeptFileName(claim, s.job.id)))
	if !isDamage(err) {
		return storage.SourceOf(file, storage.Unfit(err))
	}
	if s.isOwn(claim) {
		return s.shuffleStore.Open(ctx, claim)
	}
	if err := s.job.checkOwner(); err != nil {
		return nil, err
	}
	return nil, storage.LostOutputError(claim, errors.Join(fs.ErrNotExist, err))
}

// Discard leaves the files of other jobs to the clean-up, since the index may name them.
func (s keptStore) Discard(claim *model.Claim) {
	if s.isOwn(claim) {
		s.shuffleStore.Discard(claim)
		s.job.disk.removeKept(s.job.output, storage.KeptFileName(claim, s.job.id))
	}
}

// listKept returns the names in the kept directory, or none if that is damaged.
func (j *jobDir) listKept() ([]string, error) {
	names, err := query(j.disk, "list", j.inOutput(storage.KeptDirName), func(string) ([]string, error) {
		kept, err := openBelow(j.output, storage.KeptDirName)
		if err != nil {
			return nil, err
		}
		defer kept.Close()
		return kept.Readdirnames(0)
	})
	if isDamage(err) {
		return nil, nil
	}
	return names, err
}

func (j *jobDir) hasKept() (bool, error) {
	names, err := j.listKept()
	return slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, j.id+".") }), err
}

// pruneKept deletes all that the job's index does not name. It looks first and checks the owner second, so however
// late it is, it has seen no file of a later job.
func (j *jobDir) pruneKept() error {
	// No attempt can keep another file after this.
	if err := j.removeTree(j.inDir(storage.ShuffleName)); err != nil {
		return err
	}
	kept := j.inOutput(storage.KeptDirName)
	info, err := j.disk.lstat(kept)
	if err != nil {
		return storage.Ignore(err, fs.ErrNotExist)
	}
	if !info.IsDir() {
		_ = j.disk.unlink(kept)
		return nil
	}
	_ = j.allowOwner(kept, info)
	names, err := j.listKept()
	if err != nil {
		return err
	}
	index, err := readIndex(j.disk, j.output)
	if err != nil {
		return err
	}
	if _, err := j.disk.stat(j.inDir(storage.OwnerName)); err != nil {
		return storage.Ignore(err, fs.ErrNotExist)
	}
	spared := storage.StillKept(index, j.id)
	for _, name := range names {
		if !spared[name] && name != storage.IndexName {
			j.disk.removeKept(j.output, name)
		}
	}
	if len(spared) == 0 {
		j.removeIndex()
		_ = j.disk.rmdir(j.dir() + "/../../" + storage.KeptDirName) // Its path fences it.
	}
	return nil
}

// removeIndex moves the index into the job's directory. A later job's has the same name, so a deletion could hit that.
func (j *jobDir) removeIndex() {
	name := filepath.Join(storage.KeptDirName, storage.IndexName)
	t := tree{disk: j.disk, output: j.output, staging: j.dir()}
	defer t.close()
	if kind, _ := t.typeOf(name); kind != unix.S_IFREG && kind != 0 {
		j.disk.removeKept(j.output, storage.IndexName)
		return
	}
	_ = t.removeFile(name)
}
