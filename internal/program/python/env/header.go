package env

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/system/lazy"
)

// uv reads a header in full. These find only what decides whether uv is needed, and with which Python and indexes.
var (
	headerBlock    = lazy.Regexp(`(?m)^\x{feff}?# /// script\r?\n((?:#(?: .*|\r?)\n)+?)# ///\r?$`)
	commentSign    = lazy.Regexp(`(?m)^# ?`)
	tableStart     = lazy.Regexp(`(?m)^[ \t]*\[\[?[\w.-]+\]`)
	dependencies   = lazy.Regexp(`(?m)^[ \t]*["']?dependencies["']?[ \t]*=[ \t]*(\[(?:\s|#.*\n)*\])?`)
	requiresPython = lazy.Regexp(`(?m)^[ \t]*["']?requires-python["']?[ \t]*=[ \t]*["']([^"']*)["']`)
	indexName      = lazy.Regexp(`(?m)^[ \t]*name[ \t]*=[ \t]*["']([^"']+)["']`)
	indexURL       = lazy.Regexp(`(?m)^[ \t]*url[ \t]*=[ \t]*["'](https?://[^"']+)["']`)
	// credentials matches the start of a URL that has a user's name, a password or a token.
	credentials = lazy.Regexp(`(?i)(https?://)[^/\s"']+@`)
	secretURL   = lazy.Regexp(`(?i)https?://[^/\s"']+@[^\s"']+`)
	comparison  = lazy.Regexp(`^\s*(~=|===?|!=|<=?|>=?)\s*v?(\d+(?:\.\d+)*)(\.\*)?(?:\.?[a-z]+\d*)*\s*$`)
)

// A header is the TOML of a script's inline metadata (PEP 723), or "".
type header string

func headerOf(source []byte) header {
	match := headerBlock().FindSubmatch(source)
	if match == nil {
		return ""
	}
	return header(commentSign().ReplaceAll(match[1], nil))
}

// topLevel is all before the first table.
func (h header) topLevel() string { return tableStart().Split(string(h), 2)[0] }

// hasDependencies is false for an empty list, which is what `uv init --script` writes.
func (h header) hasDependencies() bool {
	match := dependencies().FindStringSubmatch(h.topLevel())
	return match != nil && match[1] == ""
}

func (h header) requiresPython() string { return firstGroup(requiresPython(), h.topLevel()) }

// indexes returns what uv needs of a header to log in while it installs: the indexes that have names, by which variables
// may give credentials, and the URLs that hold their own.
func (h header) indexes() []string {
	indexes := secretURL().FindAllString(string(h), -1)
	for _, table := range strings.Split(string(h), "[[tool.uv.index]]")[1:] {
		table = header(table).topLevel()
		name, url := firstGroup(indexName(), table), firstGroup(indexURL(), table)
		if name != "" && url != "" {
			indexes = append(indexes, name+"="+url)
		}
	}
	return indexes
}

func firstGroup(pattern *regexp.Regexp, text string) string {
	if match := pattern.FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}

func withoutCredentials(text string) string { return credentials().ReplaceAllString(text, "$1") }

// withoutHeaderCredentials changes only a script's header, and none of its code or line numbers.
func withoutHeaderCredentials(source []byte) []byte {
	return headerBlock().ReplaceAllFunc(source, func(block []byte) []byte { return []byte(withoutCredentials(string(block))) })
}

// satisfies takes a value of requires-python, such as ">=3.11,<3.14".
func (i interpreter) satisfies(specifiers string) (bool, error) {
	have := []int{i.major, i.minor, i.patch}
	for specifier := range strings.FieldsFuncSeq(specifiers, func(r rune) bool { return r == ',' }) {
		match := comparison().FindStringSubmatch(specifier)
		if match == nil || strings.Count(match[2], ".") > 2 {
			return false, fmt.Errorf(`requires-python = %q is not a list of comparisons, such as ">=3.11,<3.14"`, specifiers)
		}
		want := make([]int, len(have))
		numbers := strings.Split(match[2], ".")
		for k, number := range numbers {
			want[k], _ = strconv.Atoi(number) // One that overflows becomes the largest.
		}
		order := slices.Compare(have, want)
		if match[3] != "" {
			order = slices.Compare(have[:len(numbers)], want[:len(numbers)])
		}
		holds := map[string]bool{
			"==": order == 0, "===": order == 0, "!=": order != 0, "<": order < 0, "<=": order <= 0, ">": order > 0, ">=": order >= 0,
			"~=": order >= 0 && slices.Equal(have[:len(numbers)-1], want[:len(numbers)-1]),
		}
		if !holds[match[1]] {
			return false, nil
		}
	}
	return true, nil
}
