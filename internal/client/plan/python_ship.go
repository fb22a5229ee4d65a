package plan

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/client/scan"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/program/python/env"
)

// paramsDir has a directory for each parameter of type pathlib.Path, in which the file keeps its own name.
const paramsDir = env.OwnDir + "/params/"

// A pythonShipment is the files of a Python job. All of its stages get the same bundle, since a process may serve two
// of them. What each depends on is in its own fingerprint.
type pythonShipment struct {
	*pythonJob
	// common is what every stage depends on: --file, the modules and their data, and the Path parameters.
	common shipment
	// params has the shipped name of each Path parameter.
	params map[string]string
	// parts has an entry for each of the PythonCode's.
	parts []partUses
	// shipped holds the bundle's files by name.
	shipped map[string]*model.Shipped
}

// partUses is what a part of the job's file is seen to use. The first part also stands for the local modules.
type partUses struct {
	*model.PythonPart
	uses []scan.Uses
	// named is the files that it names, and that are shipped for that reason alone.
	named shipment
}

// shipPython gives the stages of a Python job their bundle and fingerprints.
func (p *Planned) shipPython(ctx context.Context, stages []*stageUses, onCluster bool) error {
	s := &pythonShipment{pythonJob: p.python, common: maps.Clone(stages[0].given), params: map[string]string{}}
	if err := p.addPythonModules(s); err != nil {
		return err
	}
	if err := p.addPathParams(ctx, s); err != nil {
		return err
	}
	if err := s.scan(stages[0], onCluster); err != nil {
		return err
	}
	bundle, err := p.bundlePython(ctx, s, stages[0])
	if err != nil {
		return err
	}
	for _, u := range stages {
		s.fillStep(u.step)
		u.stage.Bundle = bundle
		if err := p.fingerprintPython(s, u, onCluster); err != nil {
			return err
		}
	}
	return nil
}

func (p *Planned) addPythonModules(s *pythonShipment) error {
	code := s.described.Code
	for name, path := range code.Modules {
		if given, taken := s.common[name]; taken && !sameFile(given, path) {
			return clash(given, path, name)
		}
		s.common[name] = path
	}
	for name, path := range code.Data {
		if _, taken := s.common[name]; !taken && len(p.inputsAt(path)) == 0 {
			s.common[name] = path
		}
	}
	given := slices.Collect(maps.Values(s.common))
	for _, path := range slices.Sorted(maps.Keys(code.Withheld)) {
		if !slices.Contains(given, path) {
			p.Warnings = append(p.Warnings, fmt.Sprintf("%s %s, so it is shipped only if --file names it", path, code.Withheld[path]))
		}
	}
	return nil
}

func sameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

func (p *Planned) addPathParams(ctx context.Context, s *pythonShipment) error {
	for _, name := range slices.Sorted(maps.Keys(s.described.PathParams)) {
		path, err := filepath.Abs(s.described.PathParams[name])
		if err != nil {
			return err
		}
		s.params[name] = filepath.Join(paramsDir, name, filepath.Base(path))
		err = s.common.addAs(ctx, s.params[name], path, p.Spec.Output)
		if err == nil && !s.common.has(s.params[name]) {
			err = fmt.Errorf("%s holds no files", path)
		}
		if err != nil {
			return fmt.Errorf("--param %s is a Path, so it is copied to each machine: %w", name, err)
		}
	}
	return nil
}

// scan reads each part, and each module, as the script of a command would be read.
func (s *pythonShipment) scan(like *stageUses, onCluster bool) error {
	code := s.described.Code
	where := scan.Context{Dir: like.dir, Given: s.common, Env: knownEnv(like.step, onCluster)}
	read := func(name, text string) scan.Uses {
		uses := scan.PythonModule(name, code.Modules[name], text, where)
		uses.Files = slices.DeleteFunc(uses.Files, s.isDefaultOfParam)
		return uses
	}
	for _, part := range code.Parts {
		s.parts = append(s.parts, partUses{PythonPart: part, uses: []scan.Uses{read(code.File, part.Source)}})
	}
	for _, name := range slices.Sorted(maps.Keys(code.Modules)) {
		if name == code.File || filepath.Ext(name) != ".py" {
			continue
		}
		text, err := os.ReadFile(code.Modules[name])
		if err != nil {
			return err
		}
		s.parts[0].uses = append(s.parts[0].uses, read(name, string(text)))
	}
	return nil
}

// isDefaultOfParam reports a file that is shipped as a parameter, and that the code names without opening it.
func (s *pythonShipment) isDefaultOfParam(file scan.File) bool {
	for _, path := range s.described.PathParams {
		if file.Role < scan.Read && sameFile(path, file.Path) {
			return true
		}
	}
	return false
}

func (s *pythonShipment) writes(path string) bool {
	return slices.ContainsFunc(s.parts, func(part partUses) bool { return (&stageUses{byCommand: part.uses}).writes(path) })
}

// bundlePython adds the files that the parts name to the common ones, and stages all of them.
func (p *Planned) bundlePython(ctx context.Context, s *pythonShipment, like *stageUses) (digest string, err error) {
	all, launched := maps.Clone(s.common), map[string]bool{}
	for i, part := range s.parts {
		u := &stageUses{step: like.step, dir: like.dir, given: s.common, byCommand: part.uses, commands: make([]string, len(part.uses))}
		files, launchers, err := p.bundle(ctx, u)
		if err != nil {
			return "", err
		}
		maps.DeleteFunc(files, func(name, _ string) bool { return s.common[name] != "" || s.writes(name) })
		for name, path := range files {
			if other, taken := all[name]; taken && other != path {
				return "", clash(other, path, name)
			}
		}
		s.parts[i].named = files
		maps.Copy(all, files)
		maps.Copy(launched, launchers)
	}

	file := s.described.Code.File
	now, err := os.ReadFile(all[file])
	if err != nil || !bytes.Equal(now, s.python.Source) {
		return "", fmt.Errorf("%s changed while the job was planned: run it again", file)
	}
	read := map[shippedKey]*model.Shipped{{name: file, path: all[file]}: p.addContent(file, s.python.ShippedSource())}
	if s.python.Env.Locked {
		all[env.LockName] = ""
		read[shippedKey{name: env.LockName}] = p.addContent(env.LockName, s.python.Lock)
	}
	digest, err = p.addBundle(all, launched, read)
	s.shipped = map[string]*model.Shipped{}
	for key, file := range read {
		s.shipped[key.name] = file
	}
	return digest, err
}

// fillStep tells a step where its files will be, and what its workers must have.
func (s *pythonShipment) fillStep(step *model.Step) {
	want := proto.CloneOf(s.python.Env)
	step.Python.File, step.Python.Env = s.described.Code.File, want
	// A Path counts by its contents, and not by where it lay.
	step.Params = maps.Clone(step.Params)
	maps.DeleteFunc(step.Params, func(name, _ string) bool { return s.params[name] != "" })
	want.PathParams = s.params
	if !want.OnCluster {
		return
	}
	want.Packages = map[string]*model.PythonPackage{}
	for _, part := range s.reachedBy(slices.Concat(step.Python.GetMap().GetNodes(), step.Python.GetReduce().GetNodes())) {
		for _, module := range part.Imports {
			planned := s.described.Code.Packages[module]
			want.Packages[module] = &model.PythonPackage{NeededToLoad: planned.GetNeededToLoad()}
			if !want.Locked {
				want.Packages[module].Versions = planned.GetVersions()
			}
		}
	}
}

// paramOf returns the parameter to which a shipped file belongs, or "".
func paramOf(name string) string {
	below, isParam := strings.CutPrefix(name, paramsDir)
	if !isParam {
		return ""
	}
	param, _, _ := strings.Cut(below, "/")
	return param
}
