package plan

import (
	"fmt"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/client/plan/recipe"
	"github.com/sheaf-mr/sheaf/internal/client/scan"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/program/python/env"
	"github.com/sheaf-mr/sheaf/internal/storage"
)

// pythonVariables change what any Python code does, whether or not it names them.
var pythonVariables = scan.Uses{Variables: []string{"PYTHONOPTIMIZE", "PYTHONUTF8"}}

// reachedBy returns the parts of the job's file that some nodes can reach. python/sheaf/_parts.py has the rule.
func (s *pythonShipment) reachedBy(nodes []int32) []partUses {
	reached := []partUses{s.parts[0]}
	for _, part := range s.parts[1:] {
		if slices.ContainsFunc(part.Nodes, func(node int32) bool { return slices.Contains(nodes, node) }) {
			reached = append(reached, part)
		}
	}
	return reached
}

// fingerprintPython sets Stage.code, and what the stage uses outside its files.
func (p *Planned) fingerprintPython(s *pythonShipment, u *stageUses, onCluster bool) (err error) {
	stage := u.step.Python.GetMap()
	if u.stage.Kind == model.Stage_KIND_REDUCE {
		stage = u.step.Python.GetReduce()
	}
	parts := s.reachedBy(stage.GetNodes())
	entries := s.codeEntries(parts)
	if entries[""], err = s.digestOfNodes(stage); err != nil {
		return err
	}
	installed := s.addEnvEntries(entries, parts)
	if u.stage.Code, err = p.addMessage(&model.PythonFingerprint{Entries: entries}); err != nil {
		return err
	}

	u.byCommand = []scan.Uses{pythonVariables}
	for _, part := range parts {
		u.byCommand = append(u.byCommand, part.uses...)
	}
	outside := p.outside(u, onCluster, s.writes)
	if !onCluster {
		// `sheaf retry` runs no Python before it goes on, so only these files show it an upgrade.
		for _, path := range installed {
			outside.Files[path] = ""
		}
	}
	return p.digestOutside(u.stage, outside)
}

// digestOfNodes covers a stage's share of the graph. Its nodes are numbered from its own first, so those of others may shift.
func (s *pythonShipment) digestOfNodes(stage *model.PythonStage) (string, error) {
	place := func(node int32) int32 { return int32(slices.Index(stage.GetNodes(), node)) }
	own := &model.PythonJob{}
	for _, index := range stage.GetNodes() {
		node := proto.CloneOf(s.described.Nodes[index])
		node.Position, node.Needs = "", ""
		for i, read := range node.Reads {
			node.Reads[i] = place(read)
		}
		own.Nodes = append(own.Nodes, node)
	}
	for _, index := range stage.GetResults() {
		own.Results = append(own.Results, &model.PythonResult{Node: place(index)})
	}
	blob, err := encode(own)
	return blob.Digest, err
}

// codeEntries returns the digests of some parts, of the files that they name, and of the common files.
func (s *pythonShipment) codeEntries(parts []partUses) map[string]string {
	entries := map[string]string{}
	file := s.described.Code.File
	files := maps.Clone(s.common)
	for _, part := range parts {
		maps.Copy(files, part.named)
	}
	params := map[string][]byte{}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		state := fmt.Sprintln(s.shipped[name].Digest, s.shipped[name].Executable)
		if param := paramOf(name); param != "" {
			params[param] = fmt.Appendf(params[param], "%q %s", name, state)
		} else {
			entries[name] = state
		}
	}
	for param, listing := range params {
		entries["--param "+param] = storage.BlobOf(listing).Digest
	}
	// The first part takes the place of the whole file.
	entries[file] = storage.BlobOf([]byte(parts[0].Source)).Digest
	for _, part := range parts[1:] {
		entries[part.Name+" in "+file] = storage.BlobOf([]byte(part.Source)).Digest
	}
	return entries
}

// addEnvEntries adds the interpreter, and the lock or else the versions of what some parts import. It returns the files
// that show those versions.
func (s *pythonShipment) addEnvEntries(entries map[string]string, parts []partUses) (installed []string) {
	const interpreter = "the Python interpreter"
	want := s.python.Env
	if want.Locked {
		entries[interpreter] = want.Version
		entries["the locked dependencies"] = s.shipped[env.LockName].Digest
		return nil
	}
	entries[interpreter] = want.Interpreter + " " + s.python.Release
	if want.OnCluster {
		entries[interpreter] = want.Interpreter + " " + want.Version
	}
	for _, part := range parts {
		for _, module := range part.Imports {
			found := s.described.Code.Packages[module]
			for _, versions := range []map[string]string{found.GetVersions(), found.GetRequires()} {
				for name, version := range versions {
					entries[recipe.PackageName(name)] = version
				}
			}
			installed = append(installed, found.GetMetadata()...)
		}
	}
	return installed
}
