package plan

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/program/command"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/storage/inputfile"
)

// A shipment maps names in a task's directory to the files on this machine that are copied there.
type shipment map[string]string

// ship gives each stage a bundle of the --file paths and of the files that its own code names, and a fingerprint of
// what else that code uses.
func (p *Planned) ship(ctx context.Context, r Request, target Target) error {
	stages, err := p.scanStages(ctx, r, target)
	if err != nil {
		return err
	}
	jobWrites := func(path string) bool {
		return slices.ContainsFunc(stages, func(u *stageUses) bool { return u.writes(path) })
	}
	read := map[shippedKey]*model.Shipped{}
	var ofPython []*stageUses
	for _, u := range stages {
		if u.step.Python != nil {
			ofPython = append(ofPython, u)
			continue
		}
		files, launched, err := p.bundle(ctx, u)
		if err == nil {
			u.stage.Bundle, err = p.addBundle(files, launched, read)
		}
		if err == nil && len(u.commands) > 0 {
			err = p.digestOutside(u.stage, p.outside(u, target.OnCluster, jobWrites))
		}
		if err != nil {
			return errorAt(r.Steps[p.graph.Steps[u.stage.Step].Origin].Position, err)
		}
	}
	if len(ofPython) > 0 {
		if err := p.shipPython(ctx, ofPython, target.OnCluster); err != nil {
			return err
		}
	}
	slices.SortStableFunc(p.Shipped, func(a, b *model.Shipped) int { return strings.Compare(a.Name, b.Name) })
	return nil
}

// scanStages scans each stage that runs the user's code.
func (p *Planned) scanStages(ctx context.Context, r Request, target Target) (stages []*stageUses, err error) {
	common := shipment{}
	for _, name := range slices.Sorted(maps.Keys(r.ShipAs)) {
		delete(common, name) // It replaces a file of that name in a directory that was added earlier.
		if err := common.addAs(ctx, name, r.ShipAs[name], p.Spec.Output); err != nil {
			return nil, fmt.Errorf("cannot ship %s: %w", name, err)
		}
	}
	if err := common.addAll(ctx, "", r.Files, p.Spec.Output); err != nil {
		return nil, err
	}
	for _, stage := range p.Spec.Stages[:p.Spec.CodeStages()] {
		step := p.graph.Steps[stage.Step]
		if !step.RunsProgram {
			continue
		}
		origin := r.Steps[step.Origin]
		given := maps.Clone(common)
		if err := given.addAll(ctx, origin.Dir, origin.Files, p.Spec.Output); err != nil {
			return nil, errorAt(origin.Position, err)
		}
		u, err := scanStage(stage, p.Spec.Steps[stage.Step], origin.Dir, given, target.OnCluster)
		if err != nil {
			return nil, errorAt(origin.Position, err)
		}
		u.readsInput = p.Spec.ReadsInput(stage) && !p.Spec.Reading.GetFilePaths()
		stages = append(stages, u)
	}
	return stages, nil
}

func (s shipment) addAll(ctx context.Context, dir string, paths []string, output string) error {
	for _, path := range paths {
		if err := s.add(ctx, dir, path, output); err != nil {
			return fmt.Errorf("--file %s: %w", path, err)
		}
	}
	return nil
}

// add ships a file or a directory. One under dir keeps its relative path, and any other its name.
func (s shipment) add(ctx context.Context, dir, path, output string) error {
	root, err := storage.Locate(Resolve(dir, path))
	if err != nil {
		return err
	}
	if !filepath.IsLocal(path) {
		path = filepath.Base(root)
	}
	return s.addAs(ctx, path, root, output)
}

// addAs ships what lies at root, which is absolute, under a relative path.
func (s shipment) addAs(ctx context.Context, path, root, output string) error {
	files, err := inputfile.ListTree(ctx, root, output)
	if err != nil {
		return err
	}
	for _, file := range files {
		name := filepath.Join(path, strings.TrimPrefix(file.Path, root))
		if other, taken := s[name]; taken && other != file.Path {
			return clash(other, file.Path, name)
		}
		s[name] = file.Path
	}
	return nil
}

// has reports whether a name is that of a shipped file, or of a directory above one.
func (s shipment) has(name string) bool {
	for shipped := range s {
		if shipped == name || strings.HasPrefix(shipped, name+"/") {
			return true
		}
	}
	return false
}

// A shippedKey tells apart the files that are shipped under one name.
type shippedKey struct {
	name, path string
	launched   bool
}

// addBundle returns "" for no files. read holds the files that have been added already.
func (p *Planned) addBundle(files shipment, launched map[string]bool, read map[shippedKey]*model.Shipped) (digest string, err error) {
	if len(files) == 0 {
		return "", nil
	}
	bundle := &model.Bundle{}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		for dir := filepath.Dir(name); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			if other, taken := files[dir]; taken {
				return "", clash(other, "the directory of "+files[name], dir)
			}
		}
		add := p.addFile
		if launched[name] {
			add = p.addLauncher
		}
		key := shippedKey{name, files[name], launched[name]}
		if read[key] == nil {
			if read[key], err = add(name, files[name]); err != nil {
				return "", err
			}
		}
		bundle.Files = append(bundle.Files, read[key])
	}
	return p.addMessage(bundle)
}

func (p *Planned) addFile(name, path string) (*model.Shipped, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	blob, size, err := storage.NewBlob(func() (io.ReadCloser, error) { return os.Open(path) })
	if err != nil {
		return nil, err
	}
	file := &model.Shipped{Name: name, Digest: blob.Digest, Size: size, Executable: info.Mode()&0o111 != 0}
	p.Blobs = append(p.Blobs, blob)
	p.Shipped = append(p.Shipped, file)
	return file, nil
}

// addLauncher ships a script that runs a program where it is installed, or sources a file such as activate there.
// A copy would lack the libraries and packages that lie around it.
func (p *Planned) addLauncher(name, path string) (*model.Shipped, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	executable := info.Mode()&0o111 != 0 && filepath.Base(path) != "activate"
	script := ". " + command.Quote(path) + "\n"
	if executable {
		script = "#!/bin/sh\nexec " + command.Quote(path) + ` "$@"` + "\n"
	}
	file := p.addContent(name, []byte(script))
	file.Executable, file.Launches = executable, path
	return file, nil
}

func (p *Planned) addContent(name string, content []byte) *model.Shipped {
	blob := storage.BlobOf(content)
	file := &model.Shipped{Name: name, Digest: blob.Digest, Size: int64(len(content))}
	p.Blobs = append(p.Blobs, blob)
	p.Shipped = append(p.Shipped, file)
	return file
}

func clash(first, second, name string) error {
	return fmt.Errorf("%s and %s would both be shipped as %s", first, second, name)
}

// LoadCode reads a Go job, unless program is "", and some files as they are now, to replay a task on this machine.
// The result has only Blobs and Shipped. shipAs is as in a Request, and a file in paths replaces one of its name there.
func LoadCode(ctx context.Context, program string, shipAs map[string]string, paths []string) (_ *Planned, binary string, err error) {
	p := newPlanned(&model.Spec{})
	defer func() {
		if err != nil {
			p.Close()
		}
	}()
	if program != "" {
		found, remove, err := p.findGoJob(ctx, program, Target{})
		remove()
		if err != nil {
			return nil, "", err
		}
		binary = found.digest
	}
	files := shipment(maps.Clone(shipAs))
	given := shipment{}
	if err := given.addAll(ctx, "", paths, ""); err != nil {
		return nil, "", err
	}
	maps.Copy(files, given)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if _, err := p.addFile(name, files[name]); err != nil {
			return nil, "", err
		}
	}
	return p, binary, nil
}
