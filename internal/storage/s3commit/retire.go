package s3commit

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/storage/s3"
)

// An oldResult is what an earlier job has left in the output, whether or not its commit ended.
type oldResult struct {
	hasSuccess, hasManifest bool
	// surplus names the files that no new one will replace.
	surplus []string
}

// findOldResult refuses an output in which the new result would harm what is not Sheaf's.
func (c *commit) findOldResult(ctx context.Context, manifest storage.Manifest) (old oldResult, err error) {
	present, err := c.readInventory(ctx)
	if err != nil {
		return old, err
	}
	next := manifest.Names()
	staying := stayingIn(manifest)
	err = c.walk(ctx, func(name string, object s3.Object) error {
		staying.see(name, object)
		switch {
		case inJobsDir(name), inKeptDir(name):
		case name == storage.SuccessName:
			old.hasSuccess = true
		case name == storage.ManifestName:
			old.hasManifest = true
		case present.owns(name):
			if !next.HasFile(name) {
				old.surplus = append(old.surplus, name)
			}
		case next.HasFile(name):
			// On Amazon's S3, its deletion may win over the upload that has been staged.
			return storage.Permanent("%q in %s is not Sheaf's, and is in the way of the result: move it away, and run the job again with --fresh",
				name, c.url)
		// Not every server can hold both a and a/b, so the rule is that of a directory.
		case next.BlockedBy(name, false), marksOutputWithin(name, next), marksOutputWithin(name, present.listed):
			return storage.InTheWayError(c.url, name)
		}
		return nil
	})
	if err != nil {
		return old, err
	}
	return old, staying.check(c.url)
}

// marksOutputWithin reports whether an object shows that one of a result's directories is another job's output.
func marksOutputWithin(name string, result storage.NameSet) bool {
	components := strings.Split(name, "/")
	i := slices.IndexFunc(components, storage.MarksOutput)
	return i > 0 && result.HasDir(strings.Join(components[:i], "/"))
}

// removeOldResult deletes an earlier job's _SUCCESS, and then those of its files that no new one will replace. Its
// manifest stays until they are gone, so that a successor knows them for Sheaf's.
func (c *commit) removeOldResult(ctx context.Context, manifest storage.Manifest) error {
	old, err := c.findOldResult(ctx, manifest)
	if err != nil {
		return err
	}
	if err := c.intendTombstones(ctx, old.surplus); err != nil {
		return err
	}
	if old.hasSuccess {
		if err := c.deleteOld(ctx, storage.SuccessName); err != nil {
			return err
		}
	}
	if err := s3.Each(ctx, c.client, old.surplus, c.deleteOld); err != nil {
		return err
	}
	if old.hasManifest && manifest.Plain() {
		if err := c.deleteOld(ctx, storage.ManifestName); err != nil {
			return err
		}
	}
	next, err := c.advanceRecord(ctx, c.record, c.record.Owner, model.Owner_PHASE_PUBLISHING)
	if err == nil {
		c.record = next
	}
	return err
}

// intendTombstones stores one list as the intent of all, if the server needs tombstones.
func (c *commit) intendTombstones(ctx context.Context, names []string) error {
	if len(names) == 0 {
		return nil
	}
	fence, err := c.deletionFence(ctx, c.record)
	if err != nil || fence != s3.ByETag {
		return err
	}
	var list storage.FileList
	for _, name := range slices.SortedFunc(slices.Values(names), storage.CompareNames) {
		if err := list.Add(storage.ListedFile{Name: name}); err != nil {
			return err
		}
	}
	return c.putChecked(ctx, c.jobURL(c.id, listsName, rand.Text()), list.Encoded(), func(ctx context.Context) error {
		return c.checkCurrent(ctx, c.record)
	})
}
