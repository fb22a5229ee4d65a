package dircommit

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"
	"golang.org/x/sys/unix"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
)

// A commit is one attempt at the commit task. Its every change to the output is a rename into or out of staging,
// by full path, so all of them fail once a later attempt or job has renamed that directory.
type commit struct {
	*jobDir
	staging  string
	manifest storage.Manifest
}

func (j *jobDir) Publish(ctx context.Context, attempt string, manifest storage.Manifest) error {
	c := commit{jobDir: j.reportingProgress(ctx), staging: j.inDir(stagingPrefix + attempt), manifest: manifest}
	if err := c.fenceEarlierAttempts(attempt); err != nil {
		return c.classify(err)
	}
	_, err := c.disk.stat(c.inStaging(storage.SuccessName))
	if err == nil {
		err = c.publish()
	} else if errors.Is(err, fs.ErrNotExist) {
		err = c.confirmPublished()
	}
	// This is checked last. If the directory still has this attempt's name, all that the attempt saw was this job's doing.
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
	for _, file := range c.manifest.Parts {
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
	// An earlier result is not touched unless all of the new one is there.
	staged, err := c.stillStaged()
	if err != nil {
		return err
	}
	if err := c.removeOldResult(); err != nil {
		return err
	}
	for _, file := range staged {
		if err := c.disk.rename(c.inStaging(storage.AttemptFileName(file.Claim)), c.inOutput(file.Name)); err != nil {
			return err
		}
	}
	if len(c.manifest.Parts) < c.manifest.Tasks {
		if err := c.publishLazyOutputFile(); err != nil {
			return err
		}
	}
	// After a power cut, _SUCCESS must not be there without the parts.
	if err := c.disk.sync(c.output); err != nil {
		return err
	}
	if err := c.disk.rename(c.inStaging(storage.SuccessName), c.inOutput(storage.SuccessName)); err != nil {
		return err
	}
	return c.disk.sync(c.output)
}

func (c commit) publishLazyOutputFile() error {
	staged := c.inStaging(storage.LazyOutputName)
	err := c.disk.write(staged, resultFileMode, nil)
	if storage.Ignore(err, fs.ErrExist) != nil { // An earlier attempt may have got this far.
		return err
	}
	return c.disk.rename(staged, c.inOutput(storage.LazyOutputName))
}

// stillStaged returns the files that have yet to be published, having checked that the others are in the output.
func (c commit) stillStaged() (staged []storage.ManifestEntry, err error) {
	for _, file := range c.manifest.Parts {
		path := c.inStaging(storage.AttemptFileName(file.Claim))
		info, err := c.disk.stat(path)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			err = c.checkPublished(file)
		case err != nil:
		case info.Size() != file.Size:
			err = storage.Permanent("the staged part %s has %d bytes, and its task wrote %d", path, info.Size(), file.Size)
		default:
			staged = append(staged, file)
		}
		if err != nil {
			return nil, err
		}
	}
	return staged, nil
}

// removeOldResult removes an earlier job's _SUCCESS, and then those of its files that no new one will replace.
// It moves them into staging, since a deletion would not be fenced.
func (c commit) removeOldResult() error {
	entries, err := c.disk.list(c.output)
	if err != nil {
		return err
	}
	moveAway := func(name string) error {
		return storage.Ignore(c.disk.rename(c.inOutput(name), c.inStaging("old."+name)), fs.ErrNotExist)
	}
	if err := moveAway(storage.SuccessName); err != nil {
		return err
	}
	old := slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return !isPart(e) && e.Name() != storage.LazyOutputName })
	if len(old) == 0 {
		return nil
	}
	// After a power cut, the old _SUCCESS must not stand beside a mix of old and new parts.
	if err := c.disk.sync(c.output); err != nil {
		return err
	}
	replaced := c.manifest.Names()
	for _, entry := range old {
		if replaced.HasFile(entry.Name()) {
			continue
		}
		if err := moveAway(entry.Name()); err != nil {
			return err
		}
	}
	return nil
}

// checkPublished returns nil if the output holds the winner's file, byte for byte.
func (c commit) checkPublished(want storage.ManifestEntry) error {
	path := c.inOutput(want.Name)
	file, err := c.disk.open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return storage.Permanent("%s is missing, and so is its staged file", path)
	}
	if err != nil {
		return err
	}
	defer file.Close()
	digest := xxh3.New()
	size, err := c.disk.copy(digest, file)
	if err == nil && (size != want.Size || digest.Sum64() != want.Digest) {
		return storage.Permanent("%s is not what its task wrote, and its staged file is missing", path)
	}
	return err
}
