// Package scan reads a command, and the scripts and modules that it leads to, to learn which files, programs and
// variables it uses. It runs nothing, so it sees only what the text spells out. When in doubt it reports a use.
//
// The planner ships what the code names by a relative path, and fingerprints the rest. This package knows nothing
// of jobs or stages.
package scan

import (
	"iter"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Context is where a command is written, and what its tasks will have.
type Context struct {
	// Dir is the absolute path of the directory that relative paths start from.
	Dir string
	// Given maps names in the task's directory to the files that the user ships under them.
	Given map[string]string
	// Env holds the variables whose values in a task are known. Without PATH, no program is looked up.
	Env map[string]string
}

// Uses is what a command is seen to use.
type Uses struct {
	// Files has an entry for each way in which the code mentions a regular file, or an absolute path at which there may be one later.
	Files []File
	// Programs are the names that are looked up on the PATH, sorted.
	Programs []string
	// Variables are all the identifiers in the code, since any may name a variable. They are sorted.
	Variables []string
	// Written holds the paths, absolute or relative to the task's directory, that the code writes to.
	Written map[string]bool
	// Needed lists the relative paths of the programs and scripts without which the command cannot begin.
	Needed []string
}

// A File is one mention of a file.
type File struct {
	// Name is where a task will look for it, relative to its directory. It is "" if the task will look at Path.
	Name string
	// Path is absolute.
	Path string
	// Script is the script that mentions it, or "" for the command.
	Script string
	Role   Role
	// Direct says that it is a word of the command itself.
	Direct bool
	// BesideStdin says that the program which is given the file is told to read stdin as well.
	BesideStdin bool
	// Installed says that it is an interpreter, or part of a Python or conda environment, and works only where it is.
	Installed bool
}

// A Role is what code appears to do with a file.
type Role int

const (
	// Quoted is a string that may be a file's name by chance.
	Quoted Role = iota
	// Tested is a path that is compared or checked for existence, and whose content does not matter.
	Tested
	// Read is an operand of a program, or a file that is opened.
	Read
	// Code is a program, a script or a module.
	Code
)

// A filePath is a File's Name and Path.
type filePath struct{ name, path string }

// join returns where a path leads from this directory.
func (l filePath) join(path string) filePath {
	switch {
	case filepath.IsAbs(path):
		return filePath{path: filepath.Clean(path)}
	case l.name == "":
		return filePath{path: filepath.Join(l.path, path)}
	}
	return filePath{name: filepath.Join(l.name, path), path: filepath.Join(l.path, path)}
}

// String is the path as a task would write it.
func (l filePath) String() string {
	if l.name == "" {
		return l.path
	}
	return l.name
}

// A source is one text that is being read: the command, or a script.
type source struct {
	// script is the zero filePath for the command.
	script filePath
	// dirs are the directories that its relative paths may start from.
	dirs []filePath
}

type scanner struct {
	Context
	uses                Uses
	programs, variables map[string]bool
	// taskDir is the directory in which the command starts.
	taskDir filePath
	// modulePath is Python's sys.path, as far as it is known.
	modulePath []filePath
	// scanned holds the paths of the scripts that have been read.
	scanned  map[string]bool
	listings listings
	// recorded holds the entries of uses.Files.
	recorded map[File]bool
	// commands holds the strings of each source that have been read as commands.
	commands map[commandString]bool
	// extensions holds the names of the compiled Python modules in each directory that has been searched.
	extensions map[string][]string
	// values holds the shell's variables as they are at the current word.
	values map[string]string
	// expanded counts the bytes that variables have been replaced with.
	expanded int
	// importing is set while a module is read, rather than a script that Python was started with.
	importing bool
	// depth counts the texts of shell that are being read. It is 1 for the command itself.
	depth int
}

// Command scans a bash command. One that does not parse is read as a script in an unknown language.
func Command(text string, context Context) Uses {
	s := newScanner(context)
	s.extendModulePath(context.Env["PYTHONPATH"])
	s.addIdentifiers(text)
	s.scanShell(&source{dirs: []filePath{s.taskDir}}, text)
	return s.result()
}

func newScanner(context Context) *scanner {
	s := &scanner{
		Context:    context,
		uses:       Uses{Written: map[string]bool{}},
		programs:   map[string]bool{},
		variables:  map[string]bool{},
		taskDir:    filePath{name: ".", path: context.Dir},
		scanned:    map[string]bool{},
		listings:   listings{},
		recorded:   map[File]bool{},
		commands:   map[commandString]bool{},
		extensions: map[string][]string{},
		values:     map[string]string{"PWD": "."},
	}
	maps.Copy(s.values, context.Env)
	return s
}

func (s *scanner) result() Uses {
	s.uses.Programs = slices.Sorted(maps.Keys(s.programs))
	s.uses.Variables = slices.Sorted(maps.Keys(s.variables))
	return s.uses
}

func isWordChar(r rune) bool {
	return r == '_' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}

// identifiers yields the offset and text of each identifier. A regular expression would take seconds on a large script.
func identifiers(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for start := 0; start < len(text); start++ {
			end := start
			for end < len(text) && isWordChar(rune(text[end])) {
				end++
			}
			name := strings.TrimLeft(text[start:end], "0123456789")
			if name != "" && !yield(end-len(name), name) {
				return
			}
			start = end
		}
	}
}

func (s *scanner) addIdentifiers(text string) {
	for _, name := range identifiers(text) {
		s.variables[name] = true
	}
}

// linesWith returns the lines that hold any of the words, to spare a regular expression the rest of a large script.
func linesWith(text string, words ...string) string {
	var kept strings.Builder
	for line := range strings.Lines(text) {
		if slices.ContainsFunc(words, func(word string) bool { return strings.Contains(line, word) }) {
			kept.WriteString(line)
		}
	}
	return kept.String()
}

// maxPathBytes keeps whole programs that are written inline from being tried as paths.
const maxPathBytes = 1024

func couldBePath(text string) bool {
	return text != "" && len(text) <= maxPathBytes && !strings.ContainsAny(text, "\x00\n"+unknown)
}

// mention records the files that a path could mean, and scans those that are scripts. how is a File without its Name and Path.
func (s *scanner) mention(from *source, path string, how File, lang language) {
	if !couldBePath(path) {
		return
	}
	if filepath.IsAbs(path) {
		s.use(from, s.taskDir.join(path), how, lang)
		return
	}
	for _, dir := range from.dirs {
		at := dir.join(path)
		if s.isFile(at) {
			s.use(from, at, how, lang)
		}
	}
}

// use records a file. lang is the language in which it is run, or undecided if the file must tell.
func (s *scanner) use(from *source, at filePath, how File, lang language) {
	at = s.shipped(at)
	how.Name = at.name
	how.Path = at.path
	how.Script = from.script.String()
	found := s.isFile(at)
	how.Installed = found && lang != python && IsInstalled(at.path) // Python is given source, of which a copy will do.
	if !s.recorded[how] {
		s.recorded[how] = true
		s.uses.Files = append(s.uses.Files, how)
	}
	if found && how.Role != Tested {
		s.scanFile(at, how.Role, lang)
	}
}

// shipped returns a filePath with the path of the file that a task will find there.
func (s *scanner) shipped(at filePath) filePath {
	if path, given := s.Given[at.name]; given {
		at.path = path
	}
	return at
}

func (s *scanner) isFile(at filePath) bool {
	path := s.shipped(at).path
	if !s.listings.mayExist(path) {
		return false
	}
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// isDir reports whether a task could have a directory there.
func (s *scanner) isDir(at filePath) bool {
	if at.name != "" && !filepath.IsLocal(at.name) || !s.listings.mayExist(at.path) {
		return false
	}
	info, err := os.Stat(at.path)
	return err == nil && info.IsDir()
}

// maxDirs bounds a source's directories, since each of its strings is looked up in each of them.
const maxDirs = 32

// addDir lets a source's relative paths start from a directory that it names, as with cd or os.path.join.
func (s *scanner) addDir(from *source, path string) {
	if !couldBePath(path) || path == "/" {
		return
	}
	for _, dir := range from.dirs {
		if len(from.dirs) == maxDirs {
			return
		}
		at := dir.join(path)
		if !slices.Contains(from.dirs, at) && s.isDir(at) {
			from.dirs = append(from.dirs, at)
		}
	}
}

// written records that the code writes to a path.
func (s *scanner) written(from *source, path string) {
	if !couldBePath(path) {
		return
	}
	for _, dir := range from.dirs {
		s.uses.Written[dir.join(path).String()] = true
	}
}
