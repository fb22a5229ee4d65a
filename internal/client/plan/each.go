package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/program/command"
)

// CheckEach refuses a command of `sheaf each` that cannot do what its author meant.
func CheckEach(text string, hasOutput bool) error {
	use, err := command.InspectArguments(text)
	switch {
	case err != nil:
		return fmt.Errorf("the command %q: %w", text, err)
	case !use.Input && use.Braces:
		return errors.New(`{} is not replaced: the file is "$1" and its place in the output is "$2", as in 'gzip <"$1" >"$2.gz"'`)
	case use.BareProgram:
		return fmt.Errorf(`the command gets no file, since its stdin is empty and it has no $1: pass the file as "$1", `+
			`within single quotes, as in %s`, command.Quote(strings.TrimSpace(text)+` "$1"`))
	case use.MovesInput:
		return errors.New(`$1 is the input itself, and would be lost with an attempt that fails: use cp in place of mv`)
	case use.Output && !hasOutput:
		return errors.New("the command writes files, so it needs -o: name a directory for them")
	}
	return nil
}

// checkFileNames looks at what the command of `sheaf each` will make of the files' names.
func (p *Planned) checkFileNames(text string, files []*model.File) error {
	use, err := command.InspectArguments(text)
	if err != nil {
		return err
	}
	if !use.Input {
		p.Warnings = append(p.Warnings, `the command has no "$1", and its stdin is empty, so it may never read its file`)
	}
	splits := func(file *model.File) bool { return strings.ContainsAny(file.Path, " \t\n*?[") }
	if i := slices.IndexFunc(files, splits); use.Unquoted && i >= 0 {
		p.Warnings = append(p.Warnings, fmt.Sprintf(`write "$1" and "$2" in double quotes, or bash will split or expand the name %q`, files[i].Path))
	}
	if i := slices.IndexFunc(files, func(file *model.File) bool { return file.Name == "" }); i >= 0 {
		return fmt.Errorf("%s has a name that no file can have", files[i].Path)
	}
	if !use.Target {
		return nil
	}
	clash := findSharedName(files)
	switch {
	case clash == "":
	case use.AlwaysWritesTarget:
		return fmt.Errorf("%s: name a directory or a glob above both as the input, or add $SHEAF_RUN to the name", clash)
	default:
		p.Warnings = append(p.Warnings, clash+", so the job will fail if both write to it")
	}
	return nil
}

// findSharedName describes the first two files that have one name below their inputs, or returns "".
func findSharedName(files []*model.File) string {
	paths := make(map[string]string, len(files))
	for _, file := range files {
		if other, taken := paths[file.Name]; taken {
			return fmt.Sprintf("%s and %s get the same $2, %q", other, file.Path, file.Name)
		}
		paths[file.Name] = file.Path
	}
	return ""
}
