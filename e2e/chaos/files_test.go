//go:build linux

package chaos

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"
)

// These are for the kind of job that publishes partitions, side files and rejected records.

const manifest = "_manifest.json"

// keepingMapper fails on a bad row, and copies its input to a file of its own. It does not linger in the many short
// runs of a search for that row.
const keepingMapper = `rows=$(cat)
case $rows in "") exit ;; *bad*) exit 3 ;; esac
if [ "$(wc -l <<<"$rows")" -gt 12 ]; then
` + linger + `fi
mkdir "$SHEAF_OUTPUT_DIR/seen"
tee "$SHEAF_OUTPUT_DIR/seen/$SHEAF_RUN" <<<"$rows"`

// badRows are one that cannot be read, and two on which the mapper fails.
var badRows = []string{"key00,1,2", "key01,bad", "key02,bad"}

// withBadRows spreads badRows over the input's tasks.
func withBadRows(input []string) string {
	table := "key,number\n"
	for i, line := range input {
		table += strings.Replace(line, "\t", ",", 1) + "\n"
		if n := i / linesPerTask; i%linesPerTask == linesPerTask/2 && n < len(badRows) {
			table += badRows[n] + "\n"
		}
	}
	return table
}

// checkManifest wants exactly the files that the manifest lists.
func checkManifest(files map[string]string) error {
	var list struct{ Files []struct{ Name, XXH3 string } }
	if err := json.Unmarshal([]byte(files[manifest]), &list); err != nil {
		return fmt.Errorf("%s: %w", manifest, err)
	}
	names := []string{success, manifest}
	for _, file := range list.Files {
		if digest := fmt.Sprintf("%016x", xxh3.HashString(files[file.Name])); digest != file.XXH3 {
			return fmt.Errorf("%s is not as %s lists it", file.Name, manifest)
		}
		names = append(names, file.Name)
	}
	return same(slices.Sorted(maps.Keys(files)), sorted(names))
}

// checkFiles wants each line of the input once in its partition and once in a side file, and each bad row rejected once.
func checkFiles(input []string, files map[string]string) error {
	if err := checkManifest(files); err != nil {
		return err
	}
	var partitioned, seen, rejected []string
	for name, text := range files {
		lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
		dir, _, _ := strings.Cut(name, "/")
		if key, ok := strings.CutPrefix(dir, "key="); ok {
			for _, number := range lines[1:] {
				partitioned = append(partitioned, key+"\t"+number)
			}
		} else if dir == "seen" {
			seen = append(seen, lines...)
		} else if dir == "_rejected" {
			rejected = append(rejected, lines...)
		}
	}
	for i, line := range rejected {
		var entry struct{ Record string }
		if err := json.Unmarshal([]byte(line), &entry); err != nil {
			return fmt.Errorf("the rejected record %q: %w", line, err)
		}
		rejected[i] = strings.ReplaceAll(entry.Record, "\t", ",")
	}
	if err := same(sorted(partitioned), sorted(input)); err != nil {
		return fmt.Errorf("in its partitions, %w", err)
	}
	if err := same(sorted(seen), sorted(input)); err != nil {
		return fmt.Errorf("in its side files, %w", err)
	}
	return same(sorted(rejected), badRows)
}

// compareWithCleanRun runs the job again with no cluster and no fault, and wants the same bytes in every file.
func (r *run) compareWithCleanRun(j *expectedJob) {
	output := "clean/" + j.output
	r.s.Write("clean/box/calm", "")
	command := slices.Concat(j.command, []string{"--env", "BOX=" + r.s.Path("clean/box")})
	command[slices.Index(command, "-o")+1] = r.s.Path(output)
	shuffle := slices.Index(command, "--shuffle")
	alone := *r.s
	alone.Env = slices.Concat(alone.Env, r.bucket.Env())
	alone.Sheaf(slices.Delete(command, shuffle, shuffle+2)...)
	want, got := sandbox{r.s, r.t}.Contents(output+"/"), j.place.Contents(j.output+"/")
	if !maps.Equal(got, want) {
		r.t.Fatalf("%s is not what a clean run gives:\n%q\n%q", j.output, got, want)
	}
}
