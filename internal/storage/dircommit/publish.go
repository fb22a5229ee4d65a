package dircommit

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/system/wholefile"
)

// A commit is one attempt at the commit task. Its every change to the output names the staging directory by its full
// path, so all of them fail once a later attempt or job has renamed that directory.
type commit struct {
	*jobDir
	staging  string
	manifest storage.Manifest
	tree     *tree
}

func (j *jobDir) Publish(ctx context.Context, attempt string, manifest storage.Manifest) error {
	c := commit{jobDir: j.reportingProgress(ctx).revalidatingFence(), staging: j.inDir(stagingPrefix + attempt), manifest: manifest}
	c.tree = &tree{disk: c.disk, output: c.output, staging: c.staging}
	defer c.tree.close()
	if err := c.fenceEarlierAttempts(attempt); err != nil {
		return c.classify(err)
	}
	wholefile.Revalidate(c.output, c.staging) // An earlier attempt may have moved files, on another machine.
	_, err := c.disk.stat(c.inStaging(storage.SuccessName))
	if err == nil {
		err = c.publish()
	} else if errors.Is(err, fs.ErrNotExist) {
		err = c.confirmPublished()
	}
	if err == nil {
		err = c.dropLinks()
	}
	// This is checked last. If the directory still has this attempt's name, all that the attempt saw was this job's doing.
	c.revalidate()
	_, stagingErr := c.disk.stat(c.staging)
	if !errors.Is(stagingErr, fs.ErrNotExist) {
		return c.classify(cmp.Or(err, stagingErr))
	}
	if err := c.checkOwner(); err != nil {
		return err
	}
	return storage.SupersededError()
}

func (c commit) inStaging(name string) string { return filepath.Join(c.staging, name) }

// fenceEarlierAttempts renames the staging directory to this attempt's name.
func (c commit) fenceEarlierAttempts(attempt string) error {
	for {
		entries, err := c.disk.list(c.dir())
		if err != nil {
			return err
		}
		i := slices.IndexFunc(entries, func(e fs.DirEntry) bool { return strings.HasPrefix(e.Name(), stagingPrefix) })
		if i < 0 {
			// Not permanent: a listing can miss a directory that is being renamed.
			return model.Problemf(model.Problem_CLASS_FAILED, "%s holds no staged parts", c.dir())
		}
		name := entries[i].Name()
		if model.CompareAttempts(strings.TrimPrefix(name, stagingPrefix), attempt) > 0 {
			return storage.SupersededError()
		}
		// If the name is gone, another attempt has just renamed the directory.
		if err := c.disk.rename(c.inDir(name), c.staging); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
}

// confirmPublished is for an attempt that finds the staged _SUCCESS gone, because an earlier one has published it.
// It moves nothing, since the output may by now be another job's.
func (c commit) confirmPublished() error {
	for file := range c.manifest.All() {
		if err := c.checkPublished(file); err != nil {
			return err
		}
	}
	if _, err := c.disk.stat(c.inOutput(storage.SuccessName)); err != nil {
		return err
	}
	return c.disk.sync(c.output)
}

func (c commit) publish() error {
	// A result is whole without its count, and not every file system can store one.
	_ = unix.Setxattr(c.inStaging(storage.SuccessName), storage.PartCountAttribute, []byte(c.manifest.PartCountLabel()), 0)
	// An earlier result is not touched unless all of the new one is there, and can be put in place.
	staged, err := c.stillStaged()
	if err != nil {
		return err
	}
	names := c.manifest.Names()
	old, err := c.findOldResult(names)
	if err != nil {
		return err
	}
	manifestFile, err := c.stageManifest()
	if err != nil {
		return err
	}
	if err := c.removeOldResult(old, names); err != nil {
		return err
	}
	if err := c.replaceManifest(old, manifestFile); err != nil {
		return err
	}
	dirs, err := c.publishFiles(staged, old)
	if err != nil {
		return err
	}
	if c.manifest.Plain() && len(c.manifest.Parts) < c.manifest.Tasks {
		if err := c.publishLazyOutputFile(); err != nil {
			return err
		}
	}
	// After a power cut, _SUCCESS must not be there without the files.
	if err := c.disk.sync(append(dirs, c.output)...); err != nil {
		return err
	}
	if err := c.disk.rename(c.inStaging(storage.SuccessName), c.inOutput(storage.SuccessName)); err != nil {
		return err
	}
	return c.disk.sync(c.output)
}

// stageManifest returns the path of a durable _manifest.json, or "" if the result needs none.
func (c commit) stageManifest() (string, error) {
	if c.manifest.Plain() {
		return "", nil
	}
	file, err := c.disk.create(c.inStaging("manifest."+rand.Text()), resultFileMode)
	if err != nil {
		return "", err
	}
	err = c.disk.do("write", file.Name(), func() error { return c.manifest.WriteJSON(file) })
	if err == nil {
		err = c.disk.syncFile(file)
	}
	return file.Name(), errors.Join(err, file.Close())
}

// replaceManifest comes when the output holds only files that both results have. So wherever a commit is killed, the
// manifest that is there lists every file that has been left.
func (c commit) replaceManifest(old oldResult, staged string) (err error) {
	if old.manifest == nil && staged == "" {
		return nil
	}
	if err := c.disk.sync(c.output); err != nil {
		return err
	}
	if staged == "" {
		err = c.tree.removeFile(storage.ManifestName)
	} else {
		err = c.tree.addFile(staged, storage.ManifestName, old.manifest != nil)
	}
	if err != nil {
		return err
	}
	return c.disk.sync(c.output)
}

// publishFiles moves in the files that are still staged, and returns the directories above all that do not stay.
func (c commit) publishFiles(staged []bool, old oldResult) (dirs []string, err error) {
	last := ""
	for file := range c.manifest.All() {
		if file.Stays {
			continue
		}
		for _, dir := range newDirs(last, file.Name) {
			if err := c.tree.addDir(dir); err != nil {
				return nil, err
			}
			dirs = append(dirs, c.inOutput(dir))
		}
		if staged[0] {
			if err := c.tree.addFile(c.pathOf(file), file.Name, old.hasFile(file.Name)); err != nil {
				return nil, err
			}
		}
		last, staged = file.Name, staged[1:]
	}
	return dirs, nil
}

// pathOf returns where a file is staged.
func (c commit) pathOf(file storage.ManifestEntry) string {
	if file.Listed {
		return filepath.Join(c.staging, filesDirName(file.Claim), file.Name)
	}
	return c.inStaging(storage.AttemptFileName(file.Claim))
}

func (c commit) publishLazyOutputFile() error {
	staged := c.inStaging(storage.LazyOutputName)
	err := c.disk.write(staged, resultFileMode, nil)
	if storage.Ignore(err, fs.ErrExist) != nil { // An earlier attempt may have got this far.
		return err
	}
	return c.disk.rename(staged, c.inOutput(storage.LazyOutputName))
}

// stillStaged says for each file that does not stay whether it has yet to be published, having checked that all others
// are in the output.
func (c commit) stillStaged() (staged []bool, err error) {
	for file := range c.manifest.All() {
		err := fs.ErrNotExist
		if !file.Stays {
			err = c.checkStaged(c.pathOf(file), file.Size, file.Digest)
			staged = append(staged, err == nil)
		}
		if errors.Is(err, fs.ErrNotExist) {
			err = c.checkPublished(file)
		}
		if err != nil {
			return nil, err
		}
	}
	return staged, nil
}

// checkPublished returns nil if the output holds the winner's file, byte for byte. Of one that stays, it checks the size.
func (c commit) checkPublished(want storage.ManifestEntry) error {
	if want.Stays {
		return c.checkStaying(want)
	}
	path := c.inOutput(want.Name)
	kind, err := c.tree.typeOf(want.Name)
	if err != nil {
		return err
	}
	if kind != unix.S_IFREG {
		return storage.Permanent("%s is missing, and so is its staged file", path)
	}
	same, err := c.disk.hasContent(path, want.Size, want.Digest)
	if err == nil && !same {
		return storage.Permanent("%s is not what its task wrote, and its staged file is missing", path)
	}
	return err
}
