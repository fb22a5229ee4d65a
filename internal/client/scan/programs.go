package scan

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// systemDirs hold the system's programs. Those that are scripts use nothing of the user's.
var systemDirs = []string{"/bin", "/sbin", "/usr/bin", "/usr/sbin"}

// LookPath returns the program that a name means in a list of directories, or "". Links in its directory's path are
// resolved, so that /bin/sort and /usr/bin/sort are one program where those directories are one.
func LookPath(name, list string) string { return listings{}.lookPath(name, list) }

func (all listings) lookPath(name, list string) string {
	for _, dir := range filepath.SplitList(list) {
		path := filepath.Join(dir, name)
		if !filepath.IsAbs(dir) || !all.mayExist(path) || !isExecutable(path) {
			continue
		}
		resolved, err := filepath.EvalSymlinks(dir)
		if err == nil {
			return filepath.Join(resolved, name)
		}
	}
	return ""
}

func isExecutable(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

// run records a program that the code starts while PATH has the given value.
func (s *scanner) run(from *source, program, list string, direct bool) {
	how := File{Role: Code, Direct: direct}
	if !couldBePath(program) || strings.Contains(program, "/") {
		s.mention(from, program, how, undecided)
		return
	}
	for _, dir := range filepath.SplitList(list) {
		at := s.taskDir.join(dir).join(program)
		if !filepath.IsAbs(dir) && isExecutable(s.shipped(at).path) {
			s.use(from, at, how, undecided)
		}
	}
	if list == "" {
		return
	}
	s.programs[program] = true
	path := s.listings.lookPath(program, list)
	switch {
	case path == "":
	case slices.Contains(systemDirs, filepath.Dir(path)) && path == s.listings.lookPath(program, s.Env["PATH"]):
	case list == s.Env["PATH"] || path == s.listings.lookPath(program, s.Env["PATH"]):
		s.scanFile(filePath{path: path}, Code, undecided)
	default: // The code has set a PATH of its own.
		s.use(from, filePath{path: path}, how, undecided)
	}
}
