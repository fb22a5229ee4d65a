package scan

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/system/lazy"
)

// An import statement starts a line, or follows a semicolon or a colon.
var (
	plainImport = lazy.Regexp(`(?m)(?:^|[;:])[ \t]*import[ \t]+([\pL\pN_., \t]+)`)
	fromImport  = lazy.Regexp(`(?m)(?:^|[;:])[ \t]*from[ \t]+(\.*)([\pL\pN_.]*)[ \t]+import\b(\s*\([^)]*\)|[^\n;#]*)`)
	namedImport = lazy.Regexp(`(?:import_module|__import__)\(\s*["']([\pL\pN_.]+)["']`)
	// moduleDocstring often shows a command line, with the name of some input.
	moduleDocstring = lazy.Regexp(`\A(?:\s|#.*\n)*r?(?s:""".*?"""|'''.*?''')`)
	pythonWord      = lazy.Regexp(`[\pL\pN_]+`)
)

// PythonModule scans some text of a Python job's module, which lies at path and is shipped under name. It does not follow
// imports, since the job's own Python has done that.
func PythonModule(name, path, text string, context Context) Uses {
	s := newScanner(context)
	at := filePath{name: name, path: path}
	s.scanned[path] = true
	s.addIdentifiers(text)
	from := &source{script: at, dirs: slices.Compact([]filePath{s.taskDir, dirOf(at)})}
	s.scanStrings(from, text[len(moduleDocstring().FindString(text)):], false)
	return s.result()
}

// extendModulePath adds the directories of a value of PYTHONPATH.
func (s *scanner) extendModulePath(list string) {
	for _, dir := range filepath.SplitList(list) {
		if !strings.Contains(dir, unknown) {
			s.addModuleDir(s.taskDir.join(dir))
		}
	}
}

func (s *scanner) addModuleDir(dir filePath) {
	if !slices.Contains(s.modulePath, dir) && (dir.name == "" || filepath.IsLocal(dir.name)) {
		s.modulePath = append(s.modulePath, dir)
	}
}

// scanPython follows a script's strings and imports. Packages that are installed with the interpreter are not found,
// which ends the search at the user's own code.
func (s *scanner) scanPython(from *source, text string) {
	s.variables["PYTHONPATH"] = true
	text = text[len(moduleDocstring().FindString(text)):]
	own := s.taskDir
	if from.script != (filePath{}) {
		own = dirOf(from.script)
	}
	if !s.importing {
		s.addModuleDir(own)
	}
	s.scanStrings(from, text, false)
	if strings.Contains(text, "sys.path") {
		// What it adds there is most likely a directory that it names, or one above its own.
		for _, dir := range append(slices.Clip(from.dirs), own.join("..")) {
			s.addModuleDir(dir)
		}
	}

	text = importLines(text)
	for _, match := range plainImport().FindAllStringSubmatch(text, -1) {
		for clause := range strings.SplitSeq(match[1], ",") {
			module, _, _ := strings.Cut(strings.TrimSpace(clause), " ")
			s.importModule(from, s.modulePath, module)
		}
	}
	for _, match := range namedImport().FindAllStringSubmatch(text, -1) {
		s.importModule(from, s.modulePath, match[1])
	}
	for _, match := range fromImport().FindAllStringSubmatch(text, -1) {
		dots, module, names := match[1], match[2], match[3]
		roots := s.modulePath
		if dots != "" {
			roots = []filePath{own.join(strings.Repeat("../", len(dots)-1))}
		}
		s.importModule(from, roots, module)
		for _, name := range pythonWord().FindAllString(names, -1) {
			s.importModule(from, roots, module+"."+name) // It may be a module of that package.
		}
	}
}

// importLines returns the lines that may hold an import, since matching all of a large package takes seconds.
func importLines(text string) string {
	var kept strings.Builder
	inList := false
	for line := range strings.Lines(strings.NewReplacer("\\\n", " ", "\\\r\n", " ").Replace(text)) {
		if inList {
			line, _, _ = strings.Cut(line, "#") // A comment among the names may hold a parenthesis.
			line += "\n"
		}
		if inList || strings.Contains(line, "import") {
			kept.WriteString(line)
			inList = (inList || strings.Contains(line, "(")) && !strings.Contains(line, ")")
		}
	}
	return kept.String()
}

// importModule records the files of a module with a dotted name, and those of the packages above it.
func (s *scanner) importModule(from *source, roots []filePath, module string) {
	defer func(was bool) { s.importing = was }(s.importing)
	s.importing = true
	parts := strings.FieldsFunc(module, func(r rune) bool { return r == '.' })
	for _, at := range roots {
		for _, part := range parts {
			for _, file := range s.moduleFiles(at, part) {
				s.use(from, file, File{Role: Code}, python)
			}
			at = at.join(part)
		}
	}
}

// moduleFiles returns what a directory has under a module's name: source, a package or a compiled extension.
func (s *scanner) moduleFiles(dir filePath, name string) []filePath {
	names := []string{name + ".py", name + "/__init__.py", name + ".so"}
	if _, listed := s.extensions[dir.path]; !listed { // It may hold all of the input, so list it once.
		s.extensions[dir.path] = glob(dir, "*.*.so")
	}
	for _, extension := range s.extensions[dir.path] {
		if strings.HasPrefix(extension, name+".") {
			names = append(names, extension)
		}
	}
	var files []filePath
	for _, name := range names {
		if at := dir.join(name); s.isFile(at) {
			files = append(files, at)
		}
	}
	return files
}
