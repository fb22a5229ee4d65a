package plan

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/sheaf-mr/sheaf/internal/client/scan"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/program"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/storage/inputfile"
)

// stageUses is what the commands of one stage are seen to use.
type stageUses struct {
	stage      *model.Stage
	step       *model.Step
	dir        string
	readsInput bool
	// given is what the user's flags ship.
	given    shipment
	commands []string
	// byCommand has an entry for each of commands.
	byCommand []scan.Uses
}

func scanStage(stage *model.Stage, step *model.Step, dir string, given shipment, onCluster bool) (*stageUses, error) {
	dir, err := storage.Locate(cmp.Or(dir, "."))
	if err != nil {
		return nil, err
	}
	u := &stageUses{stage: stage, step: step, dir: dir, given: given}
	for _, text := range program.Commands(step, stage.Kind) {
		u.commands = append(u.commands, text)
		u.byCommand = append(u.byCommand, scan.Command(text, scan.Context{Dir: dir, Given: given, Env: knownEnv(step, onCluster)}))
	}
	return u, nil
}

func (u *stageUses) writes(path string) bool {
	return slices.ContainsFunc(u.byCommand, func(uses scan.Uses) bool { return uses.Written[path] })
}

// bundle returns the files of the stage's directory: those that were given, and those that its code names by a
// relative path. launched holds the names among them that get a launcher in place of a copy.
func (p *Planned) bundle(ctx context.Context, u *stageUses) (files shipment, launched map[string]bool, err error) {
	files = maps.Clone(u.given)
	launched = map[string]bool{}
	given := map[string]bool{}
	for _, path := range u.given {
		given[path] = true
	}
	// private holds the files that only their owner may read, and direct those that a command names with a word.
	private, direct := map[string]bool{}, map[string]bool{}
	for i, uses := range u.byCommand {
		for _, file := range uses.Files {
			inputs := p.inputsAt(file.Path)
			if !given[file.Path] && u.mapsItsOwnInput(u.commands[i], file, inputs) {
				return nil, nil, ownInputError(file)
			}
			_, isGiven := u.given[file.Name]
			switch {
			case file.Name == "" || isGiven || u.writes(file.Name):
			case len(inputs) > 0 && !file.Direct && file.Role < scan.Read:
				// The name is most likely compared with $SHEAF_INPUT_FILE.
			case !filepath.IsLocal(file.Name):
				if file.Role >= scan.Read && (file.Script == "" || !given[file.Path]) {
					return nil, nil, outsideTaskDirError(file)
				}
			case file.Installed:
				files[file.Name] = file.Path
				launched[file.Name] = true
			case isHidden(file.Name):
				if file.Role >= scan.Read && !slices.Contains(p.Hidden, file.Name) {
					p.Hidden = append(p.Hidden, file.Name)
				}
			default:
				if err := files.addAs(ctx, file.Name, file.Path, p.Spec.Output); err != nil {
					return nil, nil, fmt.Errorf("cannot ship %s, which %s names: %w", file.Name, mentionedBy(file), err)
				}
				private[file.Name] = isPrivate(file.Path)
				direct[file.Name] = direct[file.Name] || file.Direct
			}
		}
	}
	maps.DeleteFunc(private, func(name string, is bool) bool { return !is || direct[name] })
	if len(private) > 0 {
		return nil, nil, privateFilesError(slices.Sorted(maps.Keys(private)))
	}
	return files, launched, u.checkNeeded(files)
}

// inputsAt returns the job's input files that are the file at a path, under whatever name.
func (p *Planned) inputsAt(path string) []*model.File {
	file, err := inputfile.Stat(path)
	if err != nil {
		return nil
	}
	if p.inputsByInode == nil {
		p.inputsByInode = map[uint64][]*model.File{}
		for _, input := range p.allInput {
			p.inputsByInode[input.Inode] = append(p.inputsByInode[input.Inode], input)
		}
	}
	// Inodes repeat across file systems, but not together with the time of a change.
	return slices.DeleteFunc(slices.Clone(p.inputsByInode[file.Inode]), func(input *model.File) bool {
		return input.ChangedAt != file.ChangedAt
	})
}

// mapsItsOwnInput reports whether a command opens a file whose splits it is also given on stdin.
func (u *stageUses) mapsItsOwnInput(command string, file scan.File, inputs []*model.File) bool {
	if !u.readsInput || file.Role != scan.Read || file.BesideStdin {
		return false
	}
	return slices.ContainsFunc(inputs, func(input *model.File) bool {
		if input.Mapper == 0 {
			return command == u.step.Mapper
		}
		return command == cmp.Or(u.step.InputMappers[input.Mapper-1], u.step.Mapper)
	})
}

// checkNeeded refuses a command whose script its tasks will not find.
func (u *stageUses) checkNeeded(files shipment) error {
	for _, uses := range u.byCommand {
		for _, name := range uses.Needed {
			if files.has(name) || u.writes(name) {
				continue
			}
			if _, err := os.Stat(filepath.Join(u.dir, name)); err != nil {
				return fmt.Errorf("a command runs %s, which does not exist in %s", name, u.dir)
			}
			return fmt.Errorf("a command runs %s, and what is hidden or a directory is shipped only on request: add --file %[1]s", name)
		}
	}
	return nil
}

// isHidden takes a clean, relative path.
func isHidden(name string) bool { return strings.Contains("/"+name, "/.") }

func isPrivate(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode()&0o044 == 0
}

func mentionedBy(file scan.File) string { return cmp.Or(file.Script, "a command") }

func ownInputError(file scan.File) error {
	return fmt.Errorf("%s names %s, which is the mapper's own input: every task would read all of it. "+
		"Leave the name out, and read stdin. To join the input with itself, give stdin as the operand -, or add --file %[2]s",
		mentionedBy(file), cmp.Or(file.Name, file.Path))
}

func outsideTaskDirError(file scan.File) error {
	return fmt.Errorf("%s names %s, which a task cannot reach from its private directory: "+
		"write its absolute path, or add --file %[2]s and call it %s", mentionedBy(file), file.Name, filepath.Base(file.Name))
}

func privateFilesError(names []string) error {
	return fmt.Errorf("the job's code names %s, which only %s owner may read: to copy %s to the job's storage and tasks, add --file %s",
		english.WordSeries(names, "and"), english.PluralWord(len(names), "its", "their"), english.PluralWord(len(names), "it", "them"),
		strings.Join(names, " --file "))
}
