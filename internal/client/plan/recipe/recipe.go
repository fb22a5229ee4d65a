package recipe

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"
	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/system/lazy"
)

// A BlobReader returns one of a job's blobs.
type BlobReader func(digest string) ([]byte, error)

// Decode reads a message. It leaves that empty if there is no digest.
func (read BlobReader) Decode(digest string, message proto.Message) error {
	if digest == "" {
		return nil
	}
	data, err := read(digest)
	if err != nil {
		return err
	}
	return proto.Unmarshal(data, message)
}

// Stages returns the recipes of the stages that run code. They hold digests of secrets: see WithoutSecrets.
func Stages(spec *model.Spec, read BlobReader) (stages []*model.StageRecipe) {
	for index, stage := range spec.Stages[:spec.CodeStages()] {
		all := ofStage(spec, index)
		all.addAll(ofSources(spec, index)...)
		recipe := all.describe(spec, index)
		recipe.Fingerprints = bytes.Join(fingerprintsOf(spec, index), nil)
		err := addFiles(recipe, stage, read)
		recipe.FilesUnknown = err != nil // The names only go into a message, so a vaguer one will do.
		stages = append(stages, recipe)
	}
	return stages
}

func digestOf(values []byte) uint32 { return uint32(xxh3.Hash(values)) | 1 }

// describe returns the recipe of a stage that has these ingredients.
func (all ingredients) describe(spec *model.Spec, index int) *model.StageRecipe {
	stage := spec.Stages[index]
	step := spec.Steps[stage.Step]
	// The steps that learn columns come and go with --format, so they do not count.
	count := func(steps []*model.Step) int {
		return len(slices.DeleteFunc(slices.Clone(steps), func(s *model.Step) bool { return s.Describing != nil }))
	}
	recipe := &model.StageRecipe{
		Kind: stage.Kind, Step: int32(count(spec.Steps[:stage.Step])), Describing: step.Describing != nil,
		Ingredients: map[string]*model.Ingredient{},
	}
	if count(spec.Steps) > 1 {
		recipe.Label = fmt.Sprintf(" of step %d", stage.Step+1)
	}
	for name, in := range all {
		switch {
		case name == "--key" && step.Grouping.GetJoin() != nil:
			name = "--on"
		case name == "--mapper" && spec.Reading.GetFilePaths():
			name = "the command"
		}
		sum := recipe.Ingredients[name].GetDigest() + digestOf(in.values) // --on has the keys of both sides.
		recipe.Ingredients[name] = &model.Ingredient{Digest: sum, OfStep: in.ofStep, Secret: in.secret, Derived: isDerived(name)}
	}
	return recipe
}

// addFiles lists the files, functions, packages, programs and variables for which a stage has only digests.
func addFiles(recipe *model.StageRecipe, stage *model.Stage, read BlobReader) error {
	bundle, code, outside := new(model.Bundle), new(model.PythonFingerprint), new(model.Outside)
	err := errors.Join(read.Decode(stage.Bundle, bundle), read.Decode(stage.Code, code), read.Decode(stage.Outside, outside))
	add := func(name string, value []byte) *model.Ingredient {
		in := &model.Ingredient{Digest: digestOf(value), IsFile: true}
		recipe.Ingredients[name] = in
		return in
	}
	for _, file := range bundle.Files {
		if stage.Code == "" {
			add(file.Name, encode(file))
		} else {
			add(file.Name+", but nothing in it that a task runs", encode(file)).Unused = true
		}
	}
	for path, digest := range outside.Files {
		if digest != "" && !packageMetadata().MatchString(path) {
			add(path, []byte(digest))
		}
	}
	for name, digest := range code.Entries {
		if name != "" { // That entry has the stage's share of the graph, which follows from the code.
			add(name, []byte(digest))
		}
	}
	addPackages(recipe, outside.Files)
	for name, digest := range outside.Programs {
		add("the program "+name, []byte(digest)).Incidental = true
	}
	for _, name := range outside.Variables {
		if recipe.Ingredients["$"+name] == nil {
			recipe.Ingredients["$"+name] = &model.Ingredient{}
		}
		recipe.Ingredients["$"+name].Incidental = true
	}
	return err
}

// PackageName is what a recipe calls an installed Python package.
func PackageName(name string) string { return "the package " + name }

var (
	packageMetadata = lazy.Regexp(`\.(dist|egg)-info/[^/]+$`)
	nameSeparators  = lazy.Regexp(`[-_.]+`)
)

// addPackages counts a file such as numpy-2.1.0.dist-info/METADATA as a part of its package.
func addPackages(recipe *model.StageRecipe, files map[string]string) {
	for path, digest := range files {
		if !packageMetadata().MatchString(path) {
			continue
		}
		name, _, _ := strings.Cut(filepath.Base(filepath.Dir(path)), "-")
		name = PackageName(nameSeparators().ReplaceAllString(strings.ToLower(name), "-"))
		sum := recipe.Ingredients[name].GetDigest() + digestOf([]byte(path+digest))
		recipe.Ingredients[name] = &model.Ingredient{Digest: sum, IsFile: true}
	}
}

// WithoutSecrets returns recipes that may lie in an output. Of --env, --param and variables they say only which were
// set, since anyone who reads the output could test guesses against a digest.
func WithoutSecrets(stages []*model.StageRecipe) (public []*model.StageRecipe) {
	for _, stage := range stages {
		stage = proto.CloneOf(stage)
		for _, in := range stage.Ingredients {
			if in.Secret {
				in.Digest = 1
			}
		}
		stage.SecretsHidden = true
		public = append(public, stage)
	}
	return public
}
