package storage

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// A commit is one attempt at the commit task. Its every change to the output is a move into or out of staging,
// by full path, so all of them fail once a later attempt or job has renamed that directory.
type commit struct {
	*Job
	staging string
	winners []*model.Outcome
	// lazy is set if some parts are left out.
	lazy bool
}

// Publish makes the winners' parts the output's result. It goes on from wherever an earlier attempt stopped.
func (j *Job) Publish(attempt string, winners []*model.Outcome) error {
	c := commit{Job: j, staging: j.inDir(stagingPrefix + attempt), winners: kept(winners, j.writing)}
	c.lazy = len(c.winners) < len(winners)
	if err := c.seize(attempt); err != nil {
		return j.explain(err)
	}
	_, err := j.disk.stat(c.inStaging(successName))
	if err == nil {
		setPartCount(c.inStaging(successName), partCountLabel(winners, j.writing))
		err = c.publish()
	} else if errors.Is(err, fs.ErrNotExist) {
		err = c.confirm()
	}
	// Checked last: while the directory has this attempt's name, all that the attempt saw was this job's doing.
	if _, gone := j.disk.stat(c.staging); errors.Is(gone, fs.ErrNotExist) {
		if lost := j.Owned(); lost != nil {
			return lost
		}
		return outrun()
	} else if err == nil {
		err = gone
	}
	return j.explain(err)
}

// kept returns the winners whose parts belong in the result.
func kept(winners []*model.Outcome, writing *model.Writing) []*model.Outcome {
	return slices.DeleteFunc(slices.Clone(winners), func(w *model.Outcome) bool { return writing.GetOmitEmpty() && w.Result.GetSize() == 0 })
}

func outrun() error {
	return model.Problemf(model.Problem_CLASS_ABANDONED, "a later attempt has taken over the commit")
}

func (c commit) inStaging(name string) string { return filepath.Join(c.staging, name) }

func (c commit) partOf(claim *model.Claim) string { return partOf(claim, c.writing) }

// seize renames the staging directory to this attempt's name.
func (c commit) seize(attempt string) error {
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
			return outrun()
		}
		if err := c.disk.rename(c.inDir(name), c.staging); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
}

// confirm moves nothing: the staged _SUCCESS has left, so the output may by now be another job's.
func (c commit) confirm() error {
	for _, winner := range c.winners {
		if err := c.checkPublished(winner); err != nil {
			return err
		}
	}
	if _, err := c.disk.stat(c.inOutput(successName)); err != nil {
		return err
	}
	return c.disk.sync(c.output)
}

func (c commit) publish() error {
	// An earlier result is not touched unless all of the new one is there.
	waiting, err := c.unpublished()
	if err != nil {
		return err
	}
	if err := c.retire(); err != nil {
		return err
	}
	for _, claim := range waiting {
		if err := c.disk.rename(c.inStaging(attemptFile(claim)), c.inOutput(c.partOf(claim))); err != nil {
			return err
		}
	}
	if c.lazy {
		if err := c.markLazy(); err != nil {
			return err
		}
	}
	// After a power cut, _SUCCESS must not be there without the parts.
	if err := c.disk.sync(c.output); err != nil {
		return err
	}
	if err := c.disk.rename(c.inStaging(successName), c.inOutput(successName)); err != nil {
		return err
	}
	return c.disk.sync(c.output)
}

func (c commit) markLazy() error {
	staged := c.inStaging(lazyName)
	err := c.disk.write(staged, resultFileMode, strings.NewReader(""))
	if ignore(err, fs.ErrExist) != nil { // An earlier attempt may have got this far.
		return err
	}
	return c.disk.rename(staged, c.inOutput(lazyName))
}

// unpublished returns the winners whose parts are still staged, having checked that the others are in place.
func (c commit) unpublished() (waiting []*model.Claim, err error) {
	for _, winner := range c.winners {
		path := c.inStaging(attemptFile(winner.Claim))
		info, err := c.disk.stat(path)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			err = c.checkPublished(winner)
		case err != nil:
		case info.Size() != winner.Result.GetSize():
			err = permanent("the staged part %s has %d bytes, and its task wrote %d", path, info.Size(), winner.Result.GetSize())
		default:
			waiting = append(waiting, winner.Claim)
		}
		if err != nil {
			return nil, err
		}
	}
	return waiting, nil
}

// retire moves an old _SUCCESS out of the output, and then the old result's files that no winner will replace.
func (c commit) retire() error {
	entries, err := c.disk.list(c.output)
	if err != nil {
		return err
	}
	moveIn := func(name string) error {
		return ignore(c.disk.rename(c.inOutput(name), c.inStaging("old."+name)), fs.ErrNotExist)
	}
	if err := moveIn(successName); err != nil {
		return err
	}
	old := slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return !isPart(e) && e.Name() != lazyName })
	if len(old) == 0 {
		return nil
	}
	// After a power cut, the old _SUCCESS must not vouch for a mix of parts.
	if err := c.disk.sync(c.output); err != nil {
		return err
	}
	replaced := map[string]bool{}
	for _, winner := range c.winners {
		replaced[c.partOf(winner.Claim)] = true
	}
	for _, entry := range old {
		if replaced[entry.Name()] {
			continue
		}
		if err := moveIn(entry.Name()); err != nil {
			return err
		}
	}
	return nil
}

// checkPublished returns nil if the output's part is the winner's, byte for byte.
func (c commit) checkPublished(winner *model.Outcome) error {
	path := c.inOutput(c.partOf(winner.Claim))
	file, err := c.disk.open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return permanent("%s is missing, and so is its staged file", path)
	}
	if err != nil {
		return err
	}
	defer file.Close()
	digest := xxh3.New()
	size, err := c.disk.copy(digest, file)
	if err == nil && (size != winner.Result.GetSize() || digest.Sum64() != winner.Result.GetDigest()) {
		return permanent("%s is not what its task wrote, and its staged file is missing", path)
	}
	return err
}
