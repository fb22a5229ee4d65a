package guards

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

const checkout = "../../.."

type guard struct {
	Name, Rule    string
	Edits         []edit
	Package, Test string
}

type edit struct{ File, Text, With string }

func load(t *testing.T) (guards []guard) {
	t.Helper()
	decoder := yaml.NewDecoder(bytes.NewReader(read(t, "guards.yaml")))
	decoder.KnownFields(true)
	testkit.Check(t, decoder.Decode(&guards))
	return guards
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	testkit.Check(t, err)
	return data
}

// mutant returns the guard's files under root as they are without it, by path.
func (g guard) mutant(t *testing.T, root string) map[string]string {
	t.Helper()
	files := map[string]string{}
	for _, e := range g.Edits {
		path := filepath.Join(root, e.File)
		if _, edited := files[path]; !edited {
			files[path] = string(read(t, path))
		}
		if n := strings.Count(files[path], e.Text); n != 1 {
			t.Fatalf("%s holds %q %d times, not once: bring internal/testing/guards/guards.yaml up to date", e.File, e.Text, n)
		}
		files[path] = strings.Replace(files[path], e.Text, e.With, 1)
	}
	return files
}

// TestGuardsAreCurrent compiles nothing, so that every run of the tests can afford it.
func TestGuardsAreCurrent(t *testing.T) {
	named := map[string]bool{}
	for _, g := range load(t) {
		t.Run(g.Name, func(t *testing.T) {
			if named[g.Name] || g.Name == "" || g.Rule == "" || len(g.Edits) == 0 {
				t.Error("a guard needs a name of its own, a rule and an edit")
			}
			named[g.Name] = true
			g.mutant(t, checkout)

			dir := filepath.Join(checkout, g.Package)
			files, err := filepath.Glob(filepath.Join(dir, "*_test.go"))
			testkit.Check(t, err)
			var source strings.Builder
			for _, file := range files {
				source.Write(read(t, file))
			}
			test, subtest, nested := strings.Cut(g.Test, "/")
			if !strings.Contains(source.String(), "\nfunc "+test+"(") {
				t.Errorf("%s has no %s", g.Package, test)
			}
			_, noFile := os.Stat(filepath.Join(dir, "testdata", subtest))
			if noFile != nil {
				_, noFile = os.Stat(filepath.Join(dir, "testdata", "script", subtest+".txt"))
			}
			if nested && noFile != nil && !strings.Contains(source.String(), fmt.Sprintf("%q", subtest)) {
				t.Errorf("%s has no subtest %q, in its source or its testdata", g.Package, subtest)
			}
		})
	}
}
