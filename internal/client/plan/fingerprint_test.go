package plan

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func TestAFingerprintFollowsAllThatACommandUses(t *testing.T) {
	enter(t, "in/a")
	outside := t.TempDir()
	t.Setenv("PATH", outside+":"+os.Getenv("PATH"))
	t.Setenv("LEVEL", "1")
	edit := func(path string) { testkit.Check(t, os.WriteFile(path, []byte("# 2"), 0o700)) }
	for _, path := range []string{"shipped.awk", filepath.Join(outside, "table"), filepath.Join(outside, "tool")} {
		testkit.Check(t, os.WriteFile(path, []byte("# 1"), 0o700))
	}
	r := request(Step{Settings: &model.Step{Mapper: "awk -f shipped.awk - " + outside + "/table | tool $LEVEL"}})
	fingerprint := func() []byte { return planned(t, r).Spec.Stages[0].Fingerprints[0] }
	for name, change := range map[string]func(){
		"a shipped file":  func() { edit("shipped.awk") },
		"an outside file": func() { edit(filepath.Join(outside, "table")) },
		"a program":       func() { edit(filepath.Join(outside, "tool")) },
		"a variable":      func() { t.Setenv("LEVEL", "2") },
		"a flag":          func() { r.MaxRecord = 1 << 10 },
	} {
		was := fingerprint()
		testkit.Equal(t, fingerprint(), was)
		change()
		if bytes.Equal(fingerprint(), was) {
			t.Errorf("the fingerprint is the same after a change to %s", name)
		}
	}
}
