package dircommit

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
)

// listsName holds the attempts' lists. It is outside the staging directory, so that it has one path for all who read it.
const listsName = "lists"

// maxPath leaves room for the name of a commit attempt, which the staging directory gains later.
const maxPath = unix.PathMax - 64

// filesDirName is the directory in staging that holds an attempt's files. They have their final names there, so a name
// that this file system cannot hold fails the attempt, and not the commit.
func filesDirName(claim *model.Claim) string { return storage.AttemptFileName(claim) + ".files" }

func (j *jobDir) filesDir(claim *model.Claim) string {
	return filepath.Join(j.inDir(stagingPrefix), filesDirName(claim))
}

func (j *jobDir) listPath(claim *model.Claim) string {
	return filepath.Join(j.inDir(listsName), storage.AttemptFileName(claim))
}

func (j *jobDir) ReadList(_ context.Context, claim *model.Claim) ([]byte, error) {
	data, err := j.disk.read(j.listPath(claim))
	return data, j.classify(err)
}

func (j *jobDir) DiscardFiles(claim *model.Claim) {
	_ = j.removeTree(j.filesDir(claim))
	_ = j.disk.removeAll(j.listPath(claim))
}

func (j *jobDir) StageFiles(ctx context.Context, claim *model.Claim, dir string, files storage.FileList) error {
	s := stager{jobDir: j.reportingProgress(ctx), from: dir, to: j.filesDir(claim)}
	err := s.stageAll(ctx, files)
	if err == nil {
		err = s.storeList(claim, files)
	}
	if err == nil {
		err = s.syncAll(claim, files)
	}
	if errors.Is(err, fs.ErrNotExist) && j.checkOwner() == nil {
		// Either the commit has begun, and this attempt has lost, or a process that it left behind has removed a file.
		return model.Problemf(model.Problem_CLASS_FAILED, "cannot stage the task's files: %v", err)
	}
	return j.classify(err)
}

// A stager is one call of StageFiles.
type stager struct {
	*jobDir
	from, to string
	// made is the new directory to. It shows the mode, the owner and the device that a new file there would get.
	made fs.FileInfo
}

func (s *stager) stageAll(ctx context.Context, files storage.FileList) (err error) {
	if err := s.disk.mkdir(s.to, resultDirMode); err != nil {
		return err
	}
	if s.made, err = s.disk.stat(s.to); err != nil {
		return err
	}
	last := ""
	for file := range files.All() {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err := s.stage(file, newDirs(last, file.Name)); err != nil {
			return storage.RefusedName(file.Name, err)
		}
		last = file.Name
	}
	return nil
}

// newDirs returns the directories above a name that are not above the name before it, outermost first.
func newDirs(last, name string) (dirs []string) {
	if path.Dir(last) == path.Dir(name) {
		return nil
	}
	for i := range len(name) {
		if name[i] == '/' && !strings.HasPrefix(last, name[:i+1]) {
			dirs = append(dirs, name[:i])
		}
	}
	return dirs
}

func (s *stager) stage(file storage.ListedFile, dirs []string) error {
	to := filepath.Join(s.to, file.Name)
	if len(to) > maxPath {
		return syscall.ENAMETOOLONG
	}
	for _, dir := range dirs {
		if err := s.disk.mkdir(filepath.Join(s.to, dir), resultDirMode); err != nil {
			return err
		}
	}
	source, err := storage.OpenLocalFile(s.from, file.Name)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	if info.Size() != file.Size {
		return storage.LateWriteError(file.Name)
	}
	mode := resultFileMode
	if info.Mode()&0o100 != 0 {
		mode |= 0o111
	}
	if s.mayMove(info) {
		// Two mounts of one file system have one device, and yet no rename between them.
		if err := s.move(source, info, to, mode); !errors.Is(err, syscall.EXDEV) {
			return err
		}
	}
	return s.copyFile(source, to, mode)
}

// mayMove reports whether a rename gives what a copy would. A file with a second link may be one of the job's inputs.
func (s *stager) mayMove(info fs.FileInfo) bool {
	file, dir := info.Sys().(*syscall.Stat_t), s.made.Sys().(*syscall.Stat_t)
	return file.Nlink == 1 && file.Dev == dir.Dev && file.Uid == dir.Uid && file.Gid == dir.Gid
}

func (s *stager) move(source *os.File, info fs.FileInfo, to string, mode fs.FileMode) error {
	if allowed := mode & s.made.Mode().Perm(); allowed != info.Mode() {
		if err := source.Chmod(allowed); err != nil {
			return err
		}
	}
	startWriteBack(source)
	return s.disk.rename(source.Name(), to)
}

func (s *stager) copyFile(source *os.File, to string, mode fs.FileMode) error {
	file, err := s.disk.create(to, mode)
	if err != nil {
		return err
	}
	_, err = s.disk.copy(file, source)
	startWriteBack(file)
	return errors.Join(err, file.Close())
}

func (s *stager) storeList(claim *model.Claim, files storage.FileList) error {
	if err := storage.Ignore(s.disk.mkdir(s.inDir(listsName), s.privateDirMode()), fs.ErrExist); err != nil {
		return err
	}
	return s.disk.write(s.listPath(claim), s.privateFileMode(), files.Encoded())
}

// syncAll comes after every write has been started, so that a few journal commits cover all of them.
func (s *stager) syncAll(claim *model.Claim, files storage.FileList) error {
	syncs := s.disk.newSyncs()
	last := ""
	for file := range files.All() {
		for _, name := range append(newDirs(last, file.Name), file.Name) {
			syncs.add(filepath.Join(s.to, name))
		}
		last = file.Name
	}
	syncs.add(s.to, filepath.Dir(s.to), s.listPath(claim), s.inDir(listsName), s.dir())
	return syncs.wait()
}
