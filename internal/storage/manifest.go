package storage

import (
	"fmt"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// A StagedFile is a file that an attempt writes for the result. Readers cannot see it until the commit publishes it.
type StagedFile struct {
	// Claim is the attempt that writes it.
	Claim *model.Claim
	// Name is what it will be called in the output.
	Name string
}

// A Manifest lists the files that make up a result. It is all that a commit protocol knows of the winners.
type Manifest struct {
	Parts []ManifestEntry
	// Lists holds all other files. All yields both kinds.
	Lists []StagedList
	// Tasks is the number of tasks that wrote the parts at the top. It exceeds the number of parts if Hadoop Streaming's -lazyOutput left empty parts out.
	Tasks  int
	Layout Layout
}

// A ManifestEntry is a winner's staged file, with the size and the XXH3 digest that the winner reported.
type ManifestEntry struct {
	StagedFile
	// Task is the winner's. If it has reused a result, the Claim is of an earlier attempt, perhaps at a task of another number.
	Task   model.TaskID
	Size   int64
	Digest uint64
	// Listed says that StageFiles staged it, and not Stage.
	Listed bool
	// Stays says that the output has this very file already, under this name. It is not staged, and must not be touched.
	Stays bool
}

// PartOf returns the one file that an attempt at a job's last stage stages.
func PartOf(claim *model.Claim, writing *model.Writing) StagedFile {
	return StagedFile{Claim: claim, Name: PartName(claim.Task) + writing.GetSuffix()}
}

// ManifestOf lists the files that the winners of a job's last stage have staged.
func ManifestOf(winners []*model.Outcome, writing *model.Writing) Manifest {
	manifest := Manifest{Tasks: len(winners)}
	lines := model.FirstWith(model.Result_CONTENT_LINES, winners) >= 0
	writing = writing.Holding(lines)
	for _, winner := range winners {
		if lines && winner.Result.GetContent() != model.Result_CONTENT_LINES {
			continue // It had no row to tell it, and has staged an empty table.
		}
		entry := ManifestEntry{
			StagedFile: PartOf(winner.Claim, writing), Task: winner.Claim.TaskID(),
			Size: winner.Result.GetSize(), Digest: winner.Result.GetDigest(),
		}
		if maker := winner.PartMaker(); maker != nil {
			entry.Claim = maker
		} else {
			entry.Stays = true
		}
		if entry.Size > 0 || !writing.GetOmitEmpty() {
			manifest.Parts = append(manifest.Parts, entry)
		}
	}
	return manifest
}

// A PartCount lets a reader tell a lost part from one that -lazyOutput left out. The commit keeps it in the metadata
// of _SUCCESS, so that this stays an empty file: in PartCountAttribute in a directory, and in the upload's tag on S3.
type PartCount struct {
	// Published parts have numbers below Tasks.
	Published, Tasks int
}

// PartCountAttribute is the name of an extended attribute.
const PartCountAttribute = "user.sheaf.parts"

const partCountFormat = "parts-v1-%d-of-%d-"

// PartCountLabel encodes the PartCount of the parts that lie directly in the output.
func (m Manifest) PartCountLabel() string {
	published := 0
	for _, part := range m.Parts {
		if LooksLikePart(part.Name) {
			published++
		}
	}
	return fmt.Sprintf(partCountFormat, published, m.Tasks)
}

// ParsePartCount returns nil unless text starts with a PartCountLabel.
func ParsePartCount(text string) *PartCount {
	var count PartCount
	_, err := fmt.Sscanf(text, partCountFormat, &count.Published, &count.Tasks)
	if err != nil || count.Tasks > model.MaxTasks || count.Published > count.Tasks {
		return nil
	}
	return &count
}
