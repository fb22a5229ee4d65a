package plan

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// bundles lists the names that each stage gets, with a star on executables.
func bundles(t *testing.T, p *Planned) map[string]string {
	all := map[string]string{}
	for _, stage := range p.Spec.Stages {
		if stage.Bundle == "" {
			continue
		}
		var bundle model.Bundle
		testkit.Check(t, proto.Unmarshal(blob(t, p, stage.Bundle), &bundle))
		var names []string
		for _, file := range bundle.Files {
			testkit.Equal(t, int64(len(blob(t, p, file.Digest))), file.Size)
			names = append(names, file.Name+map[bool]string{true: "*"}[file.Executable])
		}
		all[stage.Name] = strings.Join(names, " ")
	}
	return all
}

func TestEachStageGetsWhatItsCommandsName(t *testing.T) {
	enter(t, "w/in/a", "w/map.py", "w/a b", "w/lib/sum.awk", "w/c.sh", "w/.env", "w/.d/x", "w/log", "w/both")
	t.Chdir("w")
	testkit.Check(t, os.Chmod("lib/sum.awk", 0o755))
	absolute, err := filepath.Abs("log")
	testkit.Check(t, err)
	p := planned(t, request(Step{Settings: &model.Step{
		Mapper:     "python3 map.py --words='a b' both lib .env .d/x lib/../log 2>log '" + absolute + "'",
		Combiner:   "sh c.sh",
		Reducer:    "./lib/sum.awk both",
		TotalOrder: true,
	}}))
	testkit.Equal(t, bundles(t, p), map[string]string{
		"sample": "a b both map.py", "map": "a b both c.sh map.py", "reduce": "both lib/sum.awk*",
	})
	testkit.Equal(t, len(p.Shipped), 5)
}

func TestFileFlag(t *testing.T) {
	enter(t, "far/words", "far/pkg/m.py", "w/in/a", "w/words", "w/lib/__init__.py", "w/lib/.rc", "w/lib/out/part-00000", "w/pkg")
	t.Chdir("w")
	testkit.Check(t, os.Symlink(".rc", "lib/alias"))
	testkit.Check(t, os.Symlink("..", "lib/up"))
	p := planned(t, with(Request{Output: "lib/out", Files: []string{"./lib/", "lib/.rc", "../far/words", "../far/pkg/"}}, Step{Reducers: new(0), Settings: &model.Step{Mapper: "cat words"}}))
	testkit.Equal(t, bundles(t, p), map[string]string{"map": "lib/.rc lib/__init__.py lib/alias pkg/m.py words"})
	testkit.Equal(t, string(blob(t, p, p.Shipped[4].Digest)), "far/words")

	refused(t, with(Request{Files: []string{"words", "../far/words"}}, Step{}), "would both be shipped as words")
	refused(t, with(Request{Files: []string{"pkg", "../far/pkg"}}, Step{}), "would both be shipped as pkg")
	refused(t, with(Request{Files: []string{"lib/out/part-00000"}, Output: "lib/out"}, Step{}), "is or holds")
}
