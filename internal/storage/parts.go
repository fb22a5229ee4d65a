package storage

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/engine/compression"
)

// tableSuffixes are those of parts that hold rows. They are listed here, and not asked of the formats, since a process
// that links no format must still know a result when it sees one.
var tableSuffixes = []string{".csv", ".tsv", ".jsonl", ".parquet"}

var partPattern = regexp.MustCompile(
	`^part-([0-9]{5,})(` + strings.ReplaceAll(strings.Join(tableSuffixes, "|"), ".", `\.`) + `)?(\.[a-z0-9]+)?$`)

// PartName is the name of a task's part, without its suffixes.
func PartName(task int32) string { return fmt.Sprintf("part-%05d", task) }

// A ParsedPartName is a name such as part-00003.csv.gz, taken apart.
type ParsedPartName struct {
	Number int
	// Table is the suffix of a format of rows, or "" for lines. Suffix is any other that follows, as of a compression.
	Table, Suffix string
}

// ParsePartName takes any last suffix, since other programs have more compressions than Sheaf writes.
func ParsePartName(name string) (ParsedPartName, bool) {
	match := partPattern.FindStringSubmatch(name)
	if match == nil {
		return ParsedPartName{}, false
	}
	number, _ := strconv.Atoi(match[1]) // Too many digits give the largest int.
	return ParsedPartName{Number: number, Table: match[2], Suffix: match[3]}, true
}

// LooksLikePart reports whether ParsePartName takes a name.
func LooksLikePart(name string) bool { return partPattern.MatchString(name) }

// IsPartName reports whether Sheaf could have given a part this name. A commit deletes no other file.
func IsPartName(name string) bool {
	part, ok := ParsePartName(name)
	return ok && (part.Suffix == "" || compression.IsSuffix(part.Suffix))
}

// PartSuffixes returns all that may follow the number in a name that IsPartName takes.
func PartSuffixes() (suffixes []string) {
	for _, table := range append([]string{""}, tableSuffixes...) {
		for _, codec := range append([]string{""}, compression.Suffixes()...) {
			suffixes = append(suffixes, table+codec)
		}
	}
	return suffixes
}
