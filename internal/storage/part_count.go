package storage

import (
	"fmt"

	"github.com/sheaf-mr/sheaf/internal/model"
)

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
