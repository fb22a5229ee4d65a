package storage

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"

	"github.com/sheaf-mr/sheaf/internal/engine/compression"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// OutputState is what an output directory holds.
type OutputState struct {
	// Owner is nil if the output is not taken.
	Owner *model.Owner
	// Finished means that there is a whole result. While there is an owner, it may be an earlier job's.
	Finished bool
}

var partPattern = regexp.MustCompile(`^part-[0-9]{5,}(\.[a-z0-9]+)?$`)

func partName(task int32) string { return fmt.Sprintf("part-%05d", task) }

func partOf(claim *model.Claim, writing *model.Writing) string {
	return partName(claim.Task) + writing.GetSuffix()
}

func isPartName(name string) bool {
	suffix := filepath.Ext(name)
	return partPattern.MatchString(name) && (suffix == "" || compression.IsSuffix(suffix))
}

func isPart(e fs.DirEntry) bool { return e.Type().IsRegular() && isPartName(e.Name()) }

func isDraft(e fs.DirEntry) bool { return e.IsDir() && strings.HasPrefix(e.Name(), draftPrefix) }

// Inspect says what an output holds, and refuses one that holds anything that Sheaf did not put there.
// It changes nothing, except to remove the empty directories of a clean-up that was cut short.
func Inspect(output string) (OutputState, error) { return disk{}.inspect(output) }

func (d disk) inspect(output string) (h OutputState, err error) {
	entries, err := d.list(output)
	if errors.Is(err, syscall.ENOTDIR) {
		return h, fmt.Errorf("the output %s is not a directory", output)
	}
	if err != nil {
		return h, ignore(err, fs.ErrNotExist)
	}
	var part string
	var marked, drafted bool
	for _, entry := range entries {
		switch name := entry.Name(); {
		case name == successName && entry.Type().IsRegular():
			h.Finished = true
		case name == markerName && entry.IsDir():
			marked = true
		case isDraft(entry):
			drafted = true
		case isPart(entry):
			part = name
		case name == lazyName && entry.Type().IsRegular():
		default:
			return OutputState{}, otherFiles(output, name)
		}
	}
	if part != "" && !h.Finished && !marked && !drafted {
		return OutputState{}, otherFiles(output, part+" with no "+successName)
	}
	if marked {
		h.Owner, err = d.owner(output)
	}
	return h, err
}

func otherFiles(output, example string) error {
	return fmt.Errorf("the output %s holds other files, such as %s: choose a new or empty directory", output, example)
}

func (d disk) owner(output string) (*model.Owner, error) {
	marker := filepath.Join(output, markerName)
	entries, err := d.list(marker)
	if errors.Is(err, fs.ErrPermission) {
		return nil, fmt.Errorf("the output %s is taken by another user's job: %w", output, explainPrivate(err))
	}
	if err != nil {
		return nil, ignore(err, fs.ErrNotExist)
	}
	for _, entry := range entries {
		dir := filepath.Join(marker, entry.Name())
		if !entry.IsDir() {
			return nil, otherFiles(output, dir)
		}
		path := filepath.Join(dir, ownerName)
		data, err := d.read(path)
		if err == nil {
			return parseOwner(path, data)
		}
		if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		// A job's directory arrives whole and loses its owner file last, so this one should be empty.
		if err := ignore(d.rmdir(dir), fs.ErrNotExist); err != nil {
			return nil, fmt.Errorf("%s is missing; if no job is running there, remove %s: %w", path, marker, err)
		}
	}
	_ = d.rmdir(marker) // If it stays, it is either empty and harmless, or newly taken.
	return nil, nil
}
