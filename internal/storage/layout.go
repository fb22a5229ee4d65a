package storage

import (
	"path"
	"slices"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// A Layout tells readers which of an output's files belong together.
type Layout struct {
	// Results are those that have parts. Any other file was left by the user's code, or holds rejected records.
	Results []Result `json:"results,omitempty"`
	// OfFiles says that the files which the user's code has left are what the job was for, as in `sheaf each`.
	OfFiles bool `json:"of_files,omitempty"`
}

// A Result is one table, or one sequence of lines.
type Result struct {
	// Name is "" for the main result.
	Name        string   `json:"name"`
	PartitionBy []string `json:"partition_by,omitempty"`
}

// Holds reports whether a file of the output is one of the result's parts.
func (r Result) Holds(name string) bool {
	if prefix := model.ResultDirectory(r.Name, r.PartitionBy); prefix != "" {
		return strings.HasPrefix(name, prefix)
	}
	return LooksLikePart(name)
}

func (l Layout) plain() bool {
	return !slices.ContainsFunc(l.Results, func(r Result) bool { return r.Name != "" || len(r.PartitionBy) > 0 })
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
