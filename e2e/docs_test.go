package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/e2e/harness"
	"github.com/sheaf-mr/sheaf/internal/testing/peers"
)

const testedMark = "<!-- tested -->"

// testedBlock matches a marked block of commands, and the block of their stdout if one comes right after it.
var testedBlock = regexp.MustCompile("(?ms)^" + testedMark + "\n+```(?:sh|bash)?\n(.*?)^```\n(?:\n*```text\n(.*?)^```\n)?")

// savedBlock matches a marked block that the reader is to save as a file, and saveBlock is a tested block that does so.
var savedBlock = regexp.MustCompile("(?ms)^<!-- saved as (\\S+) -->\n```\\w+\n(.*?)^```\n")

const saveBlock = testedMark + "\n```sh\ncat >$1 <<'END_OF_FILE'\n${2}END_OF_FILE\n```\n"

// optionalProgram matches the programs without which the rest of a page is skipped.
var optionalProgram = regexp.MustCompile(`\b(python3|jq)\b`)

// TestDocs runs each page's marked commands, in order, in a copy of the checkout.
func TestDocs(t *testing.T) {
	t.Parallel()
	root := harness.Root(t)
	for _, pattern := range []string{"README.md", "docs/*/*.md", "examples/*/README.md"} {
		pages, _ := filepath.Glob(filepath.Join(root, pattern))
		ran := 0
		for _, page := range pages {
			text, err := os.ReadFile(page)
			if err != nil {
				t.Fatal(err)
			}
			text = savedBlock.ReplaceAll(text, []byte(saveBlock))
			blocks := testedBlock.FindAllStringSubmatch(string(text), -1)
			if len(blocks) != strings.Count("\n"+string(text), "\n"+testedMark) {
				t.Errorf("%s has a mark that no block of shell commands follows", page)
			}
			if len(blocks) == 0 {
				continue
			}
			ran += len(blocks)
			t.Run(strings.TrimPrefix(page, root+"/"), func(t *testing.T) {
				t.Parallel()
				runBlocks(t, blocks)
			})
		}
		if ran == 0 {
			t.Errorf("%s has no tested commands", pattern)
		}
	}
}

func runBlocks(t *testing.T, blocks [][]string) {
	s := harness.Clone(t)
	s.Env = append(s.Env, "GOBIN="+t.TempDir())
	confineClusterScript(t, s)
	for _, block := range blocks {
		commands, want := block[1], block[2]
		for _, program := range optionalProgram.FindAllString(commands, -1) {
			need(t, program)
		}
		if strings.Contains(commands, "import sheaf") {
			need(t, "python3")
		}
		if strings.HasPrefix(commands, "pytest ") {
			// The checkout's package stands in for the wheel, which TestRelease installs.
			commands = fmt.Sprintf("PYTHONPATH=python '%s'%s", peers.PytestPath(t), strings.TrimPrefix(commands, "pytest"))
		}
		got := s.Bash(commands).Stdout
		if want != "" {
			sameText(t, "the output of "+commands, got, want)
		}
	}
}
