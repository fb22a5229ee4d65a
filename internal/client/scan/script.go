package scan

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/system/lazy"
)

// A language is as much as the scanner must know about a script's.
type language int

const (
	undecided language = iota
	shell
	python
	// other is any language whose quoted strings may name files.
	other
)

// maxScriptBytes is far more than people write. What lies past it in a file is not scanned.
const maxScriptBytes = 4 << 20

var languageBySuffix = map[string]language{
	".sh": shell, ".bash": shell, ".py": python,
	".awk": other, ".cjs": other, ".jl": other, ".jq": other, ".js": other, ".lua": other, ".mjs": other,
	".php": other, ".pl": other, ".pm": other, ".R": other, ".r": other, ".rb": other, ".tcl": other,
}

var (
	shellName  = lazy.Regexp(`^(ba|da|k|z)?sh$`)
	pythonName = lazy.Regexp(`^(python|pypy)[0-9.]*$`)
	// runtimeName matches the other interpreters that need the files that were installed with them.
	runtimeName = lazy.Regexp(`^(perl|ruby|node|java|Rscript|php|julia|lua|tclsh)[0-9.]*$`)
)

// languageOf returns the language of the scripts that a program runs, or undecided if it is no known interpreter.
func languageOf(program string) language {
	name := filepath.Base(program)
	switch {
	case shellName().MatchString(name), program == ".", program == "source":
		return shell
	case pythonName().MatchString(name):
		return python
	case runtimeName().MatchString(name):
		return other
	}
	return undecided
}

// IsInstalled reports whether a file is an interpreter, or a program of a Python or conda environment.
func IsInstalled(path string) bool {
	dir := filepath.Dir(path)
	if filepath.Base(dir) == "bin" && (exists(dir+"/../pyvenv.cfg") || exists(dir+"/../conda-meta")) {
		return true
	}
	target, _ := filepath.EvalSymlinks(path) // A broken link is no interpreter.
	return (hasInterpretersName(path) || hasInterpretersName(target)) && isBinary(readStart(path, 64))
}

func hasInterpretersName(path string) bool {
	name := filepath.Base(path)
	return pythonName().MatchString(name) || runtimeName().MatchString(name)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func isBinary(start []byte) bool { return bytes.IndexByte(start, 0) >= 0 }

// readStart returns nothing for what is not a regular file or cannot be read, which is for whoever needs it to report.
func readStart(path string, limit int64) []byte {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || IsSpecial(path) {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, limit))
	return start
}

// IsSpecial reports whether an absolute path is one of the kernel's, whose content differs with each read.
func IsSpecial(path string) bool {
	return strings.HasPrefix(path, "/proc/") || strings.HasPrefix(path, "/sys/") ||
		strings.HasPrefix(path, "/dev/") && !strings.HasPrefix(path, "/dev/shm/")
}

// scanFile scans a file if it is a script. Data is left alone, or its words would pass for names.
func (s *scanner) scanFile(at filePath, role Role, lang language) {
	if s.scanned[at.path] || IsInstalled(at.path) {
		return
	}
	start := readStart(at.path, 256)
	firstLine, _, _ := strings.Cut(string(start), "\n")
	interpreter, hasShebang := strings.CutPrefix(firstLine, "#!")
	if lang == undecided {
		lang = guessLanguage(at.path, interpreter, hasShebang, role)
	}
	if lang == undecided || len(start) == 0 || isBinary(start) {
		return
	}
	s.scanned[at.path] = true
	text := strings.TrimPrefix(string(readStart(at.path, maxScriptBytes)), "\ufeff")
	s.addIdentifiers(text)

	from := &source{script: at, dirs: []filePath{s.taskDir}}
	if own := dirOf(at); own != s.taskDir {
		from.dirs = append(from.dirs, own)
	}
	if hasShebang {
		s.scanShell(from, strings.TrimSpace(interpreter))
	}
	switch lang {
	case shell:
		s.scanShell(from, text)
	case python:
		s.scanPython(from, text)
	default:
		s.scanStrings(from, text, false)
		s.scanPerlModules(from, text)
	}
}

func guessLanguage(path, interpreter string, hasShebang bool, role Role) language {
	if hasShebang {
		for _, word := range strings.Fields(interpreter) {
			if lang := languageOf(word); lang != undecided {
				return lang
			}
		}
		return other
	}
	lang := languageBySuffix[filepath.Ext(path)]
	if lang == undecided && role == Code {
		return shell // Bash itself runs a text file that has no #! line.
	}
	return lang
}

// dirOf returns a script's directory. Here that is where a link leads, since Python looks for modules there.
func dirOf(script filePath) filePath {
	path, err := filepath.EvalSymlinks(script.path)
	if err != nil {
		path = script.path
	}
	dir := filePath{path: filepath.Dir(path)}
	if script.name != "" {
		dir.name = filepath.Dir(script.name)
	}
	return dir
}

var perlModule = lazy.Regexp(`(?m)(?:^|;)[ \t]*(?:use|require)[ \t]+([A-Z]\w*(?:::\w+)*)`)

// scanPerlModules follows use and require into PERL5LIB and the directories that the script names, as with use lib.
func (s *scanner) scanPerlModules(from *source, text string) {
	for _, match := range perlModule().FindAllStringSubmatch(linesWith(text, "use", "require"), -1) {
		s.variables["PERL5LIB"] = true
		file := strings.ReplaceAll(match[1], "::", "/") + ".pm"
		s.mention(from, file, File{Role: Code}, other)
		for _, dir := range filepath.SplitList(s.values["PERL5LIB"]) {
			s.mention(from, filepath.Join(dir, file), File{Role: Code}, other)
		}
	}
}
