package program

import (
	"os"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/programtest"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func TestARunThatFailsOrIsRefusedLeavesNoFile(t *testing.T) {
	for mapper, want := range map[string]string{
		`false`:                              "exit status 1",
		`mkdir d; ln -s ../good d/link`:      `"d/link" from $SHEAF_OUTPUT_DIR: it is a symbolic link`,
		`ln -s / root`:                       `"root" from $SHEAF_OUTPUT_DIR: it is a symbolic link`,
		`ln good twin`:                       "it is a hard link",
		`mkfifo pipe`:                        `"pipe" from $SHEAF_OUTPUT_DIR: it is a device, a pipe`,
		`touch _SUCCESS`:                     `the name "_SUCCESS"`,
		`touch _manifest.json`:               `the name "_manifest.json"`,
		`touch part-00007.csv.gz`:            `the name "part-00007.csv.gz"`,
		`mkdir _rejected; touch _rejected/x`: `the name "_rejected"`,
		`mkdir _sheaf.x; touch _sheaf.x/y`:   `the name "_sheaf.x"`,
		`cd /; rm -r "$SHEAF_OUTPUT_DIR"; ln -s "$OLDPWD/.." "$SHEAF_OUTPUT_DIR"`: "has been replaced",
	} {
		dir := t.TempDir()
		step := &model.Step{Mapper: `cd "$SHEAF_OUTPUT_DIR"; touch good; ` + mapper}
		_, _, err := run(t, programtest.Config{Step: step, OutputDir: dir}, "x\n")
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", mapper, err, want)
		}
		if left := testkit.Must(os.ReadDir(dir)); len(left) > 0 {
			t.Errorf("%s left %v", mapper, left)
		}
	}
}

func TestRunsOfOneTaskCannotShareAName(t *testing.T) {
	const write = `cd "$SHEAF_OUTPUT_DIR"; read -r name; mkdir -p "$(dirname "$name")"; touch "$name"`
	for _, c := range [][3]string{
		{"d/x", "d/x", "a file of that name"},
		{"d", "d/x", "a file where this one has a directory"},
		{"d/x", "d", "a directory of that name"},
		{"d/x", "d/_SUCCESS", ""},
	} {
		input := map[string]string{"/a": c[0] + "\n", "/b": c[1] + "\n"}
		_, _, err := run(t, programtest.Config{Step: &model.Step{Mapper: write}, Input: input, OutputDir: t.TempDir()}, "")
		if (err == nil) != (c[2] == "") || err != nil && !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%q: got %v", c, err)
		}
	}
}

func TestEachRunStartsWithEmptyDirectories(t *testing.T) {
	step := &model.Step{Mapper: `ls -A . "$SHEAF_OUTPUT_DIR" | grep -x 'left\|map-.*\|empty'; read -r what; cd "$SHEAF_OUTPUT_DIR"; eval "$what"`}
	input := map[string]string{"/a": "touch $SHEAF_RUN\n", "/b": "mkdir empty; touch $OLDPWD/left\n", "/c": "true\n", "/d": "echo end\n"}
	parts, _, err := run(t, programtest.Config{Step: step, Input: input, OutputDir: t.TempDir()}, "")
	testkit.Check(t, err)
	testkit.Equal(t, parts[0], "end\n")
}
