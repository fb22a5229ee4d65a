package storage

import (
	"fmt"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// OutputState is what an output holds.
type OutputState struct {
	// Owner is the owner record. It is nil if no job has taken the output.
	Owner *model.Owner
	// Finished means that there is a whole result. While there is an owner, it may be an earlier job's.
	Finished bool
	// Partial means that there is a _manifest.json, but no _SUCCESS and no owner.
	Partial bool
	// Files counts those of the result, without _SUCCESS and _manifest.json.
	Files int64
}

// EncodeOwner returns the text of an owner record, in this version's format.
func EncodeOwner(owner *model.Owner) ([]byte, error) {
	owner = proto.CloneOf(owner)
	owner.Format = model.SpecFormat
	return protojson.MarshalOptions{Multiline: true, UseProtoNames: true}.Marshal(owner)
}

// DecodeOwner parses an owner record. Its path and the directory that holds the job's files are only for messages.
func DecodeOwner(path, jobsDir string, data []byte) (*model.Owner, error) {
	owner := &model.Owner{}
	err := protojson.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(data, owner)
	switch {
	case err == nil && owner.Format > model.SpecFormat:
		return nil, fmt.Errorf("%s was written by a newer Sheaf (format %d): upgrade sheaf", path, owner.Format)
	case err != nil || owner.Job == "":
		return nil, CorruptOwnerError(path, jobsDir)
	}
	return owner, nil
}

// CorruptOwnerError tells the user how to get past an owner record that makes no sense.
func CorruptOwnerError(path, jobsDir string) error {
	return fmt.Errorf("%s is corrupt; if no job is running there, remove %s", path, jobsDir)
}
