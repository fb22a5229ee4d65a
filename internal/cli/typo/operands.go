package typo

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/client/plan"
	"github.com/sheaf-mr/sheaf/internal/program/builtin"
)

// checkOperands refuses an operand that was meant for a flag, and would be taken for the program or be one too many.
func (l *line) checkOperands() error {
	for i, it := range l.items {
		if !it.isOperand {
			continue
		}
		var before item
		if i > 0 {
			before = l.items[i-1]
		}
		isFirst := !slices.ContainsFunc(l.items[:i], func(it item) bool { return it.isOperand })
		switch {
		case before.isSwitch() && (it.value == "true" || it.value == "false") && !exists(it.value):
			flag := "--" + before.flag.Name
			return l.replaced(flag+" takes a value only after =", before.start, it.end, flag+"="+it.value)
		case before.is("env") && assignment().MatchString(it.value) && !exists(it.value):
			return l.replaced("each variable needs its own --env", it.start, it.end, "--env", it.value)
		case slices.Contains([]string{"LIST", "FIELDS"}, before.placeholder()) && strings.HasSuffix(before.value, ","):
			return l.joinList(i - 1)
		case l.cmd.Name() == "run" && isFirst && isPipelineFile(it.value):
			return l.replaced(it.value+" is a pipeline file, which goes after -f", it.start, it.end, "-f", it.value)
		case l.cmd.Name() == "run" && isFirst && isCommand(it.value):
			return l.replaced("a command goes after --mapper or --reducer", it.start, it.end, "--mapper", it.value)
		case l.cmd.Flags().Lookup("input") == nil || !exists(it.value) || isFirst && !l.isData(it.value):
		case before.is("input"):
			return l.repeatInputFlag(i)
		case !l.hasInput() && !slices.ContainsFunc(l.items[i+1:], func(it item) bool { return it.isOperand }):
			return l.replaced("an input goes after -i", it.start, it.end, "-i", it.value)
		}
	}
	return nil
}

// checkInputs refuses several paths in one -i, with commas between them as Hadoop has.
func (l *line) checkInputs() error {
	for _, it := range l.items {
		paths := strings.Split(it.value, ",")
		isMissing := func(path string) bool { return !exists(path) }
		if !it.is("input") || len(paths) == 1 || exists(it.value) || slices.ContainsFunc(paths, isMissing) {
			continue
		}
		var inputs []string
		for _, path := range paths {
			inputs = append(inputs, "-i", path)
		}
		return l.replaced("each input needs its own -i", it.start, it.end, inputs...)
	}
	return nil
}

// joinList corrects the flag at this index, whose list has spaces after its commas.
func (l *line) joinList(index int) error {
	list := l.items[index]
	for _, next := range l.items[index+1:] {
		if !next.isOperand || !strings.HasSuffix(list.value, ",") {
			break
		}
		list.value += next.value
		list.end = next.end
	}
	flag := "--" + list.flag.Name
	return l.replaced("the list of "+flag+" has a space, at which the shell has cut it", list.start, list.end, flag, list.value)
}

// repeatInputFlag corrects the paths from this index on, which follow one -i.
func (l *line) repeatInputFlag(index int) error {
	var inputs []string
	start := l.items[index].start
	end := start
	for _, it := range l.items[index:] {
		if !it.isOperand || !exists(it.value) {
			break
		}
		inputs = append(inputs, "-i", it.value)
		end = it.end
	}
	return l.replaced("each input needs its own -i, and a glob needs quotes, as in -i '*.log'", start, end, inputs...)
}

func (l *line) hasInput() bool {
	return slices.ContainsFunc(l.items, func(it item) bool { return it.is("input") || it.is("input-list") || it.is("pipeline") })
}

// isData reports whether an operand is a file that cannot be the program to run.
func (l *line) isData(operand string) bool {
	info, err := os.Stat(operand)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 == 0 && !isJob(operand)
}

// isJob reports whether a word names a built-in or a Python job.
func isJob(word string) bool {
	_, isBuiltin := builtin.Jobs[word]
	_, _, isPython := plan.PythonJobOf(word)
	return isBuiltin || isPython
}

// isCommand reports whether an operand is a program on the PATH with its arguments, and not a path with a space in it.
func isCommand(operand string) bool {
	program, _, hasArguments := strings.Cut(operand, " ")
	file, _, _ := strings.Cut(operand, ":") // A Python job may be FILE.py:NAME.
	if !hasArguments || exists(operand) || exists(file) {
		return false
	}
	_, err := exec.LookPath(program)
	return err == nil
}

func isPipelineFile(path string) bool {
	return slices.Contains([]string{".yaml", ".yml"}, filepath.Ext(path))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// checkMissingRun refuses a job that is given in the place of a command.
func checkMissingRun(args []string) error {
	problem := fmt.Sprintf("%s is a job, and not a command", args[0])
	switch {
	case isJob(args[0]):
		return corrected(problem, "sheaf run", args)
	case isPipelineFile(args[0]):
		return corrected(problem, "sheaf run -f", args)
	}
	return nil
}
