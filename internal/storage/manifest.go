package storage

import (
	"path"
	"slices"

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

// JobPart is PartOf for a stage of a job, whose result may have a name. asLines is as in model.Open.
func JobPart(spec *model.Spec, claim *model.Claim, asLines bool) StagedFile {
	output := spec.OutputOf(claim.Stage)
	part := PartOf(claim, output.Writing.Holding(asLines))
	part.Name = path.Join(output.Name, part.Name)
	return part
}

// JobManifest is ManifestOf for the winners of all the stages that write a job's parts.
func JobManifest(spec *model.Spec, winners []*model.Outcome) Manifest {
	manifest := Manifest{Layout: Layout{OfFiles: spec.Reading.GetFilePaths()}}
	for index, stage := range spec.Stages {
		if !stage.WritesParts {
			continue
		}
		output := spec.OutputOf(int32(index))
		manifest.Layout.Results = append(manifest.Layout.Results, Result{output.Name, output.PartitionBy})
		others := func(winner *model.Outcome) bool { return int(winner.Claim.Stage) != index }
		own := ManifestOf(slices.DeleteFunc(slices.Clone(winners), others), output.Writing)
		for _, part := range own.Parts {
			part.Name = path.Join(output.Name, part.Name)
			manifest.Parts = append(manifest.Parts, part)
		}
		if output.Name == "" && len(output.PartitionBy) == 0 {
			manifest.Tasks = own.Tasks
		}
	}
	return manifest
}
