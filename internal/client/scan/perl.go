package scan

import (
	"path/filepath"
	"strings"
)

var perlModule = LazyRegexp(`(?m)(?:^|;)[ \t]*(?:use|require)[ \t]+([A-Z]\w*(?:::\w+)*)`)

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
