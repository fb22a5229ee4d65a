package hadoop

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
)

// ErrFalse is how `fs -test` says no.
var ErrFalse = errors.New("the test is false")

// An fsShell is one `hadoop fs` command.
type fsShell struct {
	stdin  io.Reader
	stdout io.Writer
	flags  []string
}

type fsCommand struct {
	flags string
	// least is how many paths it needs.
	least int
	run   func(s *fsShell, names []string) error
}

var fsCommands = map[string]fsCommand{
	"-ls":            {"-R -d -C", 0, (*fsShell).ls},
	"-du":            {"-s", 0, (*fsShell).du},
	"-cat":           {"", 1, (*fsShell).cat},
	"-test":          {"-e -d -f -s -z", 1, (*fsShell).test},
	"-mkdir":         {"-p", 1, (*fsShell).mkdir},
	"-touchz":        {"", 1, (*fsShell).touchz},
	"-rm":            {"-r -R -f -skipTrash", 1, (*fsShell).rm},
	"-put":           {"-f", 1, (*fsShell).copy},
	"-get":           {"-f", 1, (*fsShell).copy},
	"-copyFromLocal": {"-f", 1, (*fsShell).copy},
	"-copyToLocal":   {"-f", 1, (*fsShell).copy},
	"-getmerge":      {"", 2, (*fsShell).getmerge},
}

// FS runs the arguments that follow `hadoop fs`. Its errors start with the command's name, as Hadoop's do.
func FS(args []string, stdin io.Reader, stdout io.Writer) error {
	known := strings.Join(slices.Sorted(maps.Keys(fsCommands)), " ")
	if len(args) == 0 {
		return fmt.Errorf("fs: name one of %s", known)
	}
	command, ok := fsCommands[args[0]]
	if !ok {
		return fmt.Errorf("fs: %s is not supported by Sheaf, only %s", args[0], known)
	}
	s := &fsShell{stdin: stdin, stdout: stdout}
	if err := s.run(command, args[1:]); err != nil {
		return fmt.Errorf("%s: %w", args[0][1:], err)
	}
	return nil
}

func (s *fsShell) run(command fsCommand, args []string) error {
	for ; len(args) > 0 && strings.HasPrefix(args[0], "-") && args[0] != "-"; args = args[1:] {
		if !slices.Contains(strings.Fields(command.flags), args[0]) {
			return fmt.Errorf("%s is not supported by Sheaf", args[0])
		}
		s.flags = append(s.flags, args[0])
	}
	if len(args) < command.least {
		return errors.New("not enough arguments")
	}
	if len(args) == 0 {
		args = []string{"."}
	}
	return command.run(s, args)
}

func (s *fsShell) has(flag string) bool { return slices.Contains(s.flags, flag) }

// eachMatch goes on after an error, as Hadoop does. prefix makes a path a URI again, if its name was one.
func (s *fsShell) eachMatch(names []string, do func(path, prefix string) error) (all error) {
	for _, name := range names {
		paths, err := glob(name)
		if err == nil && len(paths) == 0 {
			err = noSuchFile(name)
		}
		all = errors.Join(all, err)
		prefix := ""
		if uriSyntax.MatchString(name) {
			prefix = "file://"
		}
		for _, path := range paths {
			all = errors.Join(all, do(path, prefix))
		}
	}
	return all
}

// noSuchFile has Hadoop's words, which mrjob looks for.
func noSuchFile(name string) error { return fmt.Errorf("`%s': No such file or directory", name) }
