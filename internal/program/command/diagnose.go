package command

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const endsInCRLF = "ends in CRLF; convert the file to Unix line endings, as dos2unix does"

// shellErrorSyntax takes apart such lines as "bash: line 1: ./map.py: No such file or directory".
var shellErrorSyntax = regexp.MustCompile(`^` + shellName + `: (?:line \d+: )?(?:exec: )?(.+?): (.+)`)

// diagnoseShellError says why a program did not start, going by the shell's message. It may return "".
func (o outcome) diagnoseShellError() string {
	dir := o.dir
	match := shellErrorSyntax.FindStringSubmatch(o.stderr.shellError)
	if match == nil {
		return ""
	}
	name, reason := match[1], match[2]
	if inside, ok := strings.CutPrefix(name, dir+"/"); ok && dir != "" { // exec makes a path absolute
		name = "./" + inside
	}
	if why := diagnoseFile(dir, name); why != "" {
		return why
	}
	info, err := os.Stat(resolve(dir, name))
	switch {
	case strings.HasSuffix(reason, "not found") && !strings.Contains(name, "/"):
		if err == nil && info.Mode().IsRegular() {
			return fmt.Sprintf("%q is not on the PATH; write %q to run the file of that name", name, "./"+name)
		}
		if o.pathHint != "" {
			return fmt.Sprintf("%q is not on the PATH; %s", name, o.pathHint)
		}
		return fmt.Sprintf("%q is not on the PATH; install it, or ship it with --file and run it as %q", name, "./"+name)
	case err == nil || !strings.HasPrefix(reason, "No such file"):
		return fmt.Sprintf("%q: %s", name, reason)
	case filepath.IsAbs(name):
		return fmt.Sprintf("%q does not exist where the task ran; ship it with --file and use a relative path", name)
	}
	return fmt.Sprintf("%q is not in the command's private directory; check its name, or ship it with --file", name)
}

// diagnoseEnv explains such lines as "/usr/bin/env: 'python3': No such file or directory". It may return "".
func (o outcome) diagnoseEnv() string {
	_, rest, _ := strings.Cut(o.stderr.envError, ": ")
	name, _, missing := strings.Cut(rest, ": No such file")
	name = strings.Trim(name, "'‘’")
	switch {
	case !missing:
		return ""
	case strings.HasSuffix(name, `\r`) || strings.HasSuffix(name, "\r"):
		return "a script's #! line " + endsInCRLF
	case o.pathHint != "":
		return fmt.Sprintf("env cannot find %q; %s", name, o.pathHint)
	}
	return fmt.Sprintf("env cannot find %q where the task ran", name)
}

// pathHint explains a program that was not found, if the job has a PATH of its own. Otherwise it returns "".
func (c *Command) pathHint(env []string) string {
	if c.accepts != nil {
		return "" // A Direct command's variables do not come from --env.
	}
	for _, variable := range slices.Backward(env) {
		path, ok := strings.CutPrefix(variable, "PATH=")
		if !ok {
			continue
		}
		if slices.Contains(filepath.SplitList(path), "/usr/bin") {
			return "--env PATH replaces the PATH, so install the program in one of the directories that it lists"
		}
		first, _, _ := strings.Cut(path, ":")
		return fmt.Sprintf(`--env PATH replaces the PATH; to add to it, write --env PATH="%s:$PATH"`, first)
	}
	return ""
}

// diagnoseFile says what keeps the file that a command names from running, if it exists. It may return "".
func diagnoseFile(dir, name string) string {
	info, err := os.Stat(resolve(dir, name))
	if !strings.Contains(name, "/") || err != nil || !info.Mode().IsRegular() {
		return ""
	}
	if info.Mode()&0o111 == 0 {
		return fmt.Sprintf("%q is not executable; set its run bit with chmod +x, or name its interpreter before it", name)
	}
	line := firstLine(resolve(dir, name))
	shebang, isScript := strings.CutPrefix(line, "#!")
	words := strings.Fields(shebang)
	switch {
	case strings.HasPrefix(line, "\ufeff#!"):
		return fmt.Sprintf("a byte order mark hides the #! line of %q; save the file without one", name)
	case line == "" || strings.Contains(line, "\x00"): // compiled
		return ""
	case !isScript || len(words) == 0:
		return fmt.Sprintf("%q has no #! line, so it was run as a shell script", name)
	case strings.HasSuffix(shebang, "\r\n"):
		return fmt.Sprintf("the #! line of %q %s", name, endsInCRLF)
	}
	if _, err := os.Stat(resolve(dir, words[0])); err != nil {
		return fmt.Sprintf("the #! line of %q names %q, which does not exist where the task ran", name, words[0])
	}
	return ""
}

// diagnoseShellScript explains the failure of such a command as "bash map.sh". It may return "".
func diagnoseShellScript(dir, name string) string {
	info, err := os.Stat(resolve(dir, name))
	if err != nil || !info.Mode().IsRegular() || !strings.HasSuffix(firstLine(resolve(dir, name)), "\r\n") {
		return ""
	}
	return fmt.Sprintf("the first line of %q %s", name, endsInCRLF)
}

func resolve(dir, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(dir, name)
}

// firstLine returns as much of it as can be read into one buffer.
func firstLine(path string) string {
	f, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	line, _ := bufio.NewReader(f).ReadSlice('\n')
	return string(line)
}
