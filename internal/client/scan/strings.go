package scan

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/system/lazy"
)

// The text before and after a path tells what the code does with it. These cover the usual ways in Python, awk, Perl,
// Ruby and JavaScript. A write that they miss costs only time: the file then counts as changed, and tasks run again.
var (
	writesNext = lazy.Regexp(`((^|[^-=])>|>["'],|basicConfig\(.*filename\s*=|` +
		`(FileHandler|(write|append)File(Sync)?|createWriteStream|File\.write|to_csv|mkdir|makedirs|remove|unlink)\()\s*$`)
	writesPrevious = lazy.Regexp(`^[\])\s]*\.(write_text|write_bytes|touch|unlink|mkdir|open\(\s*(mode\s*=\s*)?["'][wax])`)
	writeMode      = lazy.Regexp(`^[\])\s]*,\s*(mode\s*=\s*)?["'][wax][bt+]*["']`)
	testsNext      = lazy.Regexp(`(exists|existsSync|isfile)\(\s*$`)
	testsPrevious  = lazy.Regexp(`^\)\.(exists|is_file)\(`)
	readsNext      = lazy.Regexp(`(<|<["'],|(open|read\w*|load\w*)\()\s*$`)
	readsPrevious  = lazy.Regexp(`^\)\.(read_|open\()`)
	// pathCalls matches what may stand between = and a string, if the variable is to hold that path.
	// It allows no other calls: after n = int(open("limit").read()), x > n writes nothing.
	pathCalls      = lazy.Regexp(`^\s*([\w.]*(?i:path|expanduser|join|env|environ|environ\.get|str)[(\[])*\s*$`)
	startsPrograms = lazy.Regexp(`subprocess|system\b|popen|spawn|\bexec|\| *getline`)
	// backticks matches a command of Perl or Ruby, and not a name in a docstring.
	backticks = lazy.Regexp("(?:print|=) *`([^`\n]+)`")
	// beforePath matches Perl's mode for reading, and a directory that is filled in, as in f"{HERE}/a" or "$Bin/a".
	beforePath = lazy.Regexp(`^(<\s*|[$#]?[\w:]*\{[^}]*\}/|\$[\w:]+/)`)
)

// contextBytes is how much of a line on either side of a string is looked at.
const contextBytes = 80

// A snippet is a string or an identifier, with the text around it.
type snippet struct{ before, text, after string }

func around(line string, start, end int) (before, after string) {
	return line[max(start-contextBytes, 0):start], line[end:min(end+contextBytes, len(line))]
}

// follows matches the text before the snippet with a pattern that ends in one of ( < > , = and blanks.
// Most snippets follow something else, and are spared the match.
func (n snippet) follows(pattern *regexp.Regexp) bool {
	before := strings.TrimSpace(n.before)
	return before != "" && strings.ContainsAny(before[len(before)-1:], "(<>,=") && pattern.MatchString(n.before)
}

func (n snippet) isWritten() bool {
	return n.follows(writesNext()) || writesPrevious().MatchString(n.after) ||
		writeMode().MatchString(n.after) && strings.Contains(n.before, "open")
}

func (n snippet) role() Role {
	switch {
	case n.follows(testsNext()) || testsPrevious().MatchString(n.after):
		return Tested
	case n.follows(readsNext()) || strings.HasPrefix(n.text, "<") || readsPrevious().MatchString(n.after):
		return Read
	}
	return Quoted
}

// codeLines returns the lines that are not comments.
func codeLines(text string) []string {
	return slices.DeleteFunc(strings.Split(text, "\n"), func(line string) bool {
		line = strings.TrimSpace(line)
		return strings.HasPrefix(line, "#") || strings.HasPrefix(line, "//")
	})
}

// quotedStrings returns whatever lies between two like quotes on a line. That includes the gaps between strings, which
// name nothing; and so no apostrophe, regular expression or rule of a language can make it miss a string.
func quotedStrings(lines []string) []snippet {
	var found []snippet
	for _, line := range lines {
		last := map[rune]int{}
		for i, r := range line {
			if r != '"' && r != '\'' {
				continue
			}
			if start, opened := last[r]; opened && couldBePath(line[start+1:i]) {
				before, after := around(line, start, i+1)
				found = append(found, snippet{before, strings.TrimSuffix(line[start+1:i], `\`), after})
			}
			last[r] = i
		}
	}
	return found
}

// A variable is a variable to which the code assigns strings.
type variable struct {
	strings map[string]bool
	// read and written say what the code does with the file that the variable names.
	read, written bool
}

// variablesOf returns the variables to which strings are assigned, by name.
func variablesOf(lines []string, quoted []snippet) map[string]variable {
	variables := map[string]variable{}
	for _, n := range quoted {
		name := n.assignedTo()
		if name == "" {
			continue
		}
		if _, known := variables[name]; !known {
			variables[name] = variable{strings: map[string]bool{}}
		}
		variables[name].strings[n.text] = true
	}
	if len(variables) == 0 {
		return nil
	}
	for _, line := range lines {
		for start, name := range identifiers(line) {
			v, known := variables[name]
			if !known {
				continue
			}
			before, after := around(line, start, start+len(name))
			use := snippet{strings.TrimSuffix(before, "$"), name, after}
			v.read = v.read || use.role() == Read
			// If it holds several paths in turn, there is no telling which of them is written.
			v.written = v.written || len(v.strings) == 1 && use.isWritten()
			variables[name] = v
		}
	}
	return variables
}

// assignedTo returns the name of the variable to which the string is assigned, or "".
func (n snippet) assignedTo() string {
	equals := strings.LastIndexByte(n.before, '=')
	if equals < 0 || !pathCalls().MatchString(n.before[equals+1:]) {
		return ""
	}
	left := strings.TrimSpace(n.before[:equals])
	return left[len(strings.TrimRightFunc(left, isWordChar)):]
}

// scanStrings records the files that a text's quoted strings name.
func (s *scanner) scanStrings(from *source, text string, besideStdin bool) {
	lines := codeLines(text)
	quoted := quotedStrings(lines)
	for _, n := range quoted {
		for _, path := range s.candidatePaths(from, n.text) {
			s.addDir(from, path)
		}
	}
	variables := variablesOf(lines, quoted)
	runs := startsPrograms().MatchString(linesWith(text, "subprocess", "system", "popen", "spawn", "exec", "getline"))
	for _, n := range quoted {
		for _, path := range s.candidatePaths(from, n.text) {
			if !s.couldMeanFile(from, path) {
				continue
			}
			how := File{Role: n.role(), BesideStdin: besideStdin}
			variable := variables[n.assignedTo()]
			if variable.read {
				how.Role = Read
			}
			if variable.written || n.isWritten() {
				s.written(from, path)
			}
			s.mention(from, path, how, undecided)
		}
		if runs {
			s.scanCommandString(from, n.text)
		}
	}
	for _, match := range backticks().FindAllStringSubmatch(linesWith(text, "`"), -1) {
		s.scanCommandString(from, match[1])
	}
}

// candidatePaths returns the paths that a string could stand for.
func (s *scanner) candidatePaths(from *source, text string) []string {
	paths := []string{text}
	if rest, inHome := strings.CutPrefix(text, "~/"); inHome && s.Env["HOME"] != "" {
		paths = append(paths, filepath.Join(s.Env["HOME"], rest))
	}
	if rest, absolute := strings.CutPrefix(text, "/"); absolute && from.script != (filePath{}) {
		paths = append(paths, rest) // as in __dirname + "/stop.txt"
	}
	if prefix := beforePath().FindString(text); prefix != "" {
		paths = append(paths, text[len(prefix):])
	}
	if value := s.Env[text]; value != "" {
		paths = append(paths, value) // as in os.environ["MODEL"]
	}
	if suffix := filepath.Ext(from.script.path); suffix == ".js" || suffix == ".rb" {
		paths = append(paths, text+suffix) // as in require("./helper")
	}
	return paths
}

func (s *scanner) couldMeanFile(from *source, path string) bool {
	return filepath.IsAbs(path) || slices.ContainsFunc(from.dirs, func(dir filePath) bool { return s.isFile(dir.join(path)) })
}

var programName = lazy.Regexp(`^[\w./-]+$`)

type commandString struct {
	from *source
	text string
}

// scanCommandString takes a string for a command if its first word is a program.
func (s *scanner) scanCommandString(from *source, text string) {
	program, _, _ := strings.Cut(text, " ")
	if !programName().MatchString(program) || s.commands[commandString{from, text}] {
		return
	}
	s.commands[commandString{from, text}] = true
	local := s.taskDir.join(program)
	if s.listings.lookPath(program, s.Env["PATH"]) != "" || s.isFile(local) && isExecutable(s.shipped(local).path) {
		s.scanShell(from, text)
	}
}
