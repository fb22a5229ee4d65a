package replay

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/client/plan"
	"github.com/sheaf-mr/sheaf/internal/client/plan/recipe"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/program/python/env"
	"github.com/sheaf-mr/sheaf/internal/storage"
)

// Code is what to run in place of what the job shipped. A job does not record where its files came from.
type Code struct {
	// Dir, unless it is "", is where each shipped file is looked for by its name.
	Dir string
	// Files are shipped as by --file, and Program is a Go job's binary or package directory.
	Files   []string
	Program string
}

// ReplaceCode replaces the task's code. It returns the names of what differs, and of the shipped files that Dir lacks.
func (t *Task) ReplaceCode(ctx context.Context, code Code) (changed, missing []string, err error) {
	step := t.step()
	switch {
	case code.Program != "" && step.Binary == "":
		return nil, nil, fmt.Errorf("--program replaces a Go job, and %s is not a task of one", t.Name)
	case code.Dir != "" && code.Program == "" && step.Binary != "":
		return nil, nil, errors.New("--current needs to be told where this Go job is now: add --program with its binary or package")
	case code.Program != "":
		if _, err := os.Stat(code.Program); err != nil {
			return nil, nil, fmt.Errorf("--program: %w", err)
		}
	}
	shipped, err := t.shipped(ctx)
	if err != nil {
		return nil, nil, t.cannotReplay(err)
	}
	named := map[string]string{}
	if code.Dir != "" {
		for _, name := range slices.Sorted(maps.Keys(shipped)) {
			if shipped[name].Launches != "" || strings.HasPrefix(name, env.OwnDir+"/") {
				continue
			}
			if info, err := os.Stat(plan.Resolve(code.Dir, name)); err == nil && info.Mode().IsRegular() {
				named[name] = plan.Resolve(code.Dir, name)
			} else {
				missing = append(missing, name)
			}
		}
	}
	current, binary, err := plan.LoadCode(ctx, code.Program, named, code.Files)
	if err != nil {
		return nil, nil, err
	}
	t.code = current
	if binary != "" && binary != step.Binary {
		step.Binary = binary
		t.spec.Platform = plan.ThisPlatform
		changed = append(changed, code.Program)
	}
	for _, file := range current.Shipped {
		if !proto.Equal(file, shipped[file.Name]) {
			changed = append(changed, file.Name)
		}
		shipped[file.Name] = file
		missing = slices.DeleteFunc(missing, func(name string) bool { return name == file.Name })
	}
	data, err := proto.Marshal(&model.Bundle{Files: slices.Collect(maps.Values(shipped))})
	bundle := storage.BlobOf(data)
	t.stage.Bundle = bundle.Digest
	for _, blob := range append(current.Blobs, bundle) {
		t.files.blobs[blob.Digest] = blob
	}
	return changed, missing, err
}

// shipped returns the files that the job has for the task, by name.
func (t *Task) shipped(ctx context.Context) (map[string]*model.Shipped, error) {
	read := recipe.BlobReader(func(digest string) ([]byte, error) {
		stored, err := t.files.OpenBlob(ctx, digest)
		if err != nil {
			return nil, err
		}
		defer stored.Close()
		return io.ReadAll(stored)
	})
	var bundle model.Bundle
	err := read.Decode(t.stage.Bundle, &bundle)
	byName := map[string]*model.Shipped{}
	for _, file := range bundle.Files {
		byName[file.Name] = file
	}
	return byName, err
}
