package storage

import (
	"context"
	"encoding/binary"
	"iter"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// PartIn returns a known task's part as it was published.
func PartIn(task *model.KnownTask) ListedFile {
	return ListedFile{Name: task.Part, Size: task.Result.GetSize(), Digest: task.Result.GetDigest()}
}

// PartFor returns a result's part under the name that a claim's task gives it.
func PartFor(spec *model.Spec, claim *model.Claim, result *model.Result) ListedFile {
	asLines := result.Content == model.Result_CONTENT_LINES
	return ListedFile{Name: JobPart(spec, claim, asLines).Name, Size: result.Size, Digest: result.Digest}
}

// FilesIn returns a known task's other published files.
func FilesIn(task *model.KnownTask) (FileList, error) {
	if task.GetResult().GetFiles() == nil {
		return FileList{}, nil
	}
	return DecodeFileList(task.Files, task.Result.Files)
}

// Restamp reports whether the output still has all that a task published, and gives the task their present stamps.
func Restamp(ctx context.Context, in Published, task *model.KnownTask) (intact bool) {
	files, err := FilesIn(task)
	if err != nil {
		return false
	}
	task.FilesStamp, intact = Intact(ctx, in, files.All(), task.FilesStamp)
	if intact && task.Part != "" {
		task.PartStamp, intact = Intact(ctx, in, slices.Values([]ListedFile{PartIn(task)}), task.PartStamp)
	}
	return intact
}

// StampOf returns one stamp for several published files. It reports false if one is missing or has another size.
func StampOf(in Published, files iter.Seq[ListedFile]) (stamp uint64, found bool) {
	for file := range files {
		own, found := in.Stamp(file)
		if !found {
			return 0, false
		}
		stamp = xxh3.HashSeed(binary.LittleEndian.AppendUint64(nil, own), stamp)
	}
	return stamp, true
}

// Intact reports whether published files have the listed contents, and returns their present stamp. It reads them
// only if that is not the stamp which they had when they were last known to be right.
func Intact(ctx context.Context, in Published, files iter.Seq[ListedFile], was uint64) (stamp uint64, intact bool) {
	stamp, found := StampOf(in, files)
	if !found || stamp == was {
		return stamp, found
	}
	for file := range files {
		if !hasContent(ctx, in, file) {
			return 0, false
		}
	}
	return stamp, true
}

func hasContent(ctx context.Context, in Published, file ListedFile) bool {
	content, err := ReadWhole(in.Open(ctx, file.Name))
	if err != nil {
		return false
	}
	defer content.Close()
	same, _ := file.Matches(Watched(ctx, content)) // A file that cannot be read is not intact.
	return same
}
