package scan

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// The text before and after a path tells what the code does with it. These cover the usual ways in Python, awk, Perl,
// Ruby and JavaScript. A write that they miss costs only time: the file then counts as changed, and tasks run again.
var (
	writesNext = regexp.MustCompile(`((^|[^-=])>|>["'],|basicConfig\(.*filename\s*=|` +
		`(FileHandler|(write|append)File(Sync)?|createWriteStream|File\.write|to_csv|mkdir|makedirs|remove|unlink)\()\s*$`)
	writesPrevious = regexp.MustCompile(`^[\])\s]*\.(write_text|write_bytes|touch|unlink|mkdir|open\(\s*(mode\s*=\s*)?["'][wax])`)
	writeMode      = regexp.MustCompile(`^[\])\s]*,\s*(mode\s*=\s*)?["'][wax][bt+]*["']`)
	testsNext      = regexp.MustCompile(`(exists|existsSync|isfile)\(\s*$`)
	testsPrevious  = regexp.MustCompile(`^\)\.(exists|is_file)\(`)
	readsNext      = regexp.MustCompile(`(<|<["'],|(open|read\w*|load\w*)\()\s*$`)
	readsPrevious  = regexp.MustCompile(`^\)\.(read_|open\()`)
	// assignsNext allows only for calls that return a path. After n = int(open("limit").read()), x > n writes nothing.
	assignsNext    = regexp.MustCompile(`(\w+)\s*=\s*([\w.]*(?i:path|expanduser|join|env|environ|environ\.get|str)[(\[])*\s*$`)
	startsPrograms = regexp.MustCompile(`subprocess|system\b|popen|spawn|\bexec|\| *getline`)
	// backticks matches a command of Perl or Ruby, and not a name in a docstring.
	backticks = regexp.MustCompile("(?:print|=) *`([^`\n]+)`")
	// beforePath matches Perl's mode for reading, and a directory that is filled in, as in f"{HERE}/a" or "$Bin/a".
	beforePath = regexp.MustCompile(`^(<\s*|[$#]?[\w:]*\{[^}]*\}/|\$[\w:]+/)`)
)

// context is how much of a line on either side of a string is looked at.
const context = 80

// A snippet is a string or an identifier, with the text around it.
type snippet struct{ before, text, after string }

func around(line string, start, end int) (before, after string) {
	return line[max(start-context, 0):start], line[end:min(end+context, len(line))]
}

func (n snippet) isWritten() bool {
	return writesNext.MatchString(n.before) || writesPrevious.MatchString(n.after) ||
		writeMode.MatchString(n.after) && strings.Contains(n.before, "open")
}

func (n snippet) role() Role {
	switch {
	case testsNext.MatchString(n.before) || testsPrevious.MatchString(n.after):
		return Tested
	case readsNext.MatchString(n.before) || strings.HasPrefix(n.text, "<") || readsPrevious.MatchString(n.after):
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

// A holder is a variable to which the code assigns strings.
type holder struct {
	strings map[string]bool
	// read and written say what the code does with the file that the variable names.
	read, written bool
}

// holdersOf returns the variables to which strings are assigned, by name.
func holdersOf(lines []string, quoted []snippet) map[string]holder {
	holders := map[string]holder{}
	for _, n := range quoted {
		name := n.assignedTo()
		if name == "" {
			continue
		}
		if _, known := holders[name]; !known {
			holders[name] = holder{strings: map[string]bool{}}
		}
		holders[name].strings[n.text] = true
	}
	if len(holders) == 0 {
		return nil
	}
	for _, line := range lines {
		for _, span := range identifier.FindAllStringIndex(line, -1) {
			name := line[span[0]:span[1]]
			h, holds := holders[name]
			if !holds {
				continue
			}
			before, after := around(line, span[0], span[1])
			use := snippet{strings.TrimSuffix(before, "$"), name, after}
			h.read = h.read || use.role() == Read
			// If it holds several paths in turn, there is no telling which of them is written.
			h.written = h.written || len(h.strings) == 1 && use.isWritten()
			holders[name] = h
		}
	}
	return holders
}

func (n snippet) assignedTo() string {
	if !strings.Contains(n.before, "=") {
		return ""
	}
	match := assignsNext.FindStringSubmatch(n.before)
	if match == nil {
		return ""
	}
	return match[1]
}

// scanStrings records the files that a text's quoted strings name.
func (s *scanner) scanStrings(from *source, text string, besideStdin bool) {
	lines := codeLines(text)
	quoted := quotedStrings(lines)
	for _, n := range quoted {
		for _, path := range s.meanings(from, n.text) {
			s.addDir(from, path)
		}
	}
	holders := holdersOf(lines, quoted)
	runs := startsPrograms.MatchString(text)
	for _, n := range quoted {
		for _, path := range s.meanings(from, n.text) {
			if !s.couldMeanFile(from, path) {
				continue
			}
			how := File{Role: n.role(), BesideStdin: besideStdin}
			variable := holders[n.assignedTo()]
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
	for _, match := range backticks.FindAllStringSubmatch(text, -1) {
		s.scanCommandString(from, match[1])
	}
}

// meanings returns the paths that a string could stand for.
func (s *scanner) meanings(from *source, text string) []string {
	paths := []string{text}
	if rest, inHome := strings.CutPrefix(text, "~/"); inHome && s.Env["HOME"] != "" {
		paths = append(paths, filepath.Join(s.Env["HOME"], rest))
	}
	if rest, absolute := strings.CutPrefix(text, "/"); absolute && from.script != (location{}) {
		paths = append(paths, rest) // as in __dirname + "/stop.txt"
	}
	if prefix := beforePath.FindString(text); prefix != "" {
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
	return filepath.IsAbs(path) || slices.ContainsFunc(from.dirs, func(dir location) bool { return s.isFile(dir.join(path)) })
}

var programName = regexp.MustCompile(`^[\w./-]+$`)

type commandString struct {
	from *source
	text string
}

// scanCommandString takes a string for a command if its first word is a program.
func (s *scanner) scanCommandString(from *source, text string) {
	program, _, _ := strings.Cut(text, " ")
	if !programName.MatchString(program) || s.commands[commandString{from, text}] {
		return
	}
	s.commands[commandString{from, text}] = true
	local := s.taskDir.join(program)
	if s.listings.lookPath(program, s.Env["PATH"]) != "" || s.isFile(local) && isExecutable(s.shipped(local).path) {
		s.scanShell(from, text)
	}
}
