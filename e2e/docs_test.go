package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/e2e/harness"
	"github.com/sheaf-mr/sheaf/internal/testing/peers"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// A docBlock is a fenced block of a page, with the mark in the HTML comment above it:
//
//	tested          commands that succeed. A text block that comes right after them is their whole stdout.
//	fails           commands that exit with status 1.
//	shown           some of the lines that the last commands printed, in order. "…" stands for any text.
//	saved as FILE   a file that the reader saves.
//	edited in FILE  a diff that the reader applies.
type docBlock struct{ mark, file, text, stdout string }

const docMark = `(?m)^<!-- (tested|fails|shown|saved as|edited in) (?:(\S+) )?-->\n`

var (
	anyDocMark  = regexp.MustCompile(docMark)
	markedBlock = regexp.MustCompile(docMark + "(?s)```\\w*\n(.*?)^```\n(?:\n*```text\n(.*?)^```\n)?")

	// optionalProgram matches the programs without which the rest of a page is skipped.
	optionalProgram = regexp.MustCompile(`\b(python3|jq)\b`)
)

// TestDocs follows each page's marked blocks, in order, in a copy of the checkout.
func TestDocs(t *testing.T) {
	t.Parallel()
	root := harness.Root(t)
	for _, pattern := range []string{"README.md", "docs/*.md", "docs/*/*.md", "examples/*/README.md"} {
		pages, _ := filepath.Glob(filepath.Join(root, pattern))
		found := 0
		for _, page := range pages {
			blocks := docBlocks(t, page)
			if len(blocks) == 0 {
				continue
			}
			found += len(blocks)
			t.Run(strings.TrimPrefix(page, root+"/"), func(t *testing.T) {
				t.Parallel()
				s := harness.Clone(t)
				s.Env = append(s.Env, "GOBIN="+t.TempDir())
				confineClusterScript(t, s)
				followBlocks(t, s, blocks)
			})
		}
		if found == 0 {
			t.Errorf("%s has no tested commands", pattern)
		}
	}
}

func docBlocks(t *testing.T, page string) []docBlock {
	t.Helper()
	text, err := os.ReadFile(page)
	testkit.Check(t, err)
	var blocks []docBlock
	for _, match := range markedBlock.FindAllStringSubmatch(string(text), -1) {
		blocks = append(blocks, docBlock{mark: match[1], file: match[2], text: match[3], stdout: match[4]})
	}
	if len(blocks) != len(anyDocMark.FindAll(text, -1)) {
		t.Errorf("%s has a mark that no block follows", page)
	}
	return blocks
}

// followBlocks does in s what a reader of the page would.
func followBlocks(t *testing.T, s *harness.Sandbox, blocks []docBlock) {
	t.Helper()
	var last harness.Result
	for _, block := range blocks {
		for _, program := range optionalProgram.FindAllString(block.text, -1) {
			need(t, program)
		}
		if strings.Contains(block.text, "import sheaf") {
			need(t, "python3")
		}
		switch block.mark {
		case "tested":
			last = s.Bash(withOwnPytest(t, block.text))
		case "fails":
			last = s.StartProgram("bash", "-euc", block.text).Wait(1)
		case "shown":
			wantLines(t, last.Stderr+last.Stdout, block.text)
		case "saved as":
			s.Write(block.file, block.text)
		case "edited in":
			s.Write(block.file, applyDiff(t, s.Read(block.file), block.text))
		}
		if block.stdout != "" {
			sameText(t, "the output of "+block.text, last.Stdout, block.stdout)
		}
	}
}

// withOwnPytest lets the checkout's package stand in for the wheel, which TestRelease installs.
func withOwnPytest(t *testing.T, commands string) string {
	t.Helper()
	if args, ok := strings.CutPrefix(commands, "pytest "); ok {
		return fmt.Sprintf("PYTHONPATH=python '%s' %s", peers.PytestPath(t), args)
	}
	return commands
}

// wantLines checks that output has the excerpt's lines in their order. The width of a gap does not count.
func wantLines(t *testing.T, output, excerpt string) {
	t.Helper()
	rest := strings.Split(output, "\n")
	for line := range strings.Lines(excerpt) {
		words := strings.Fields(regexp.QuoteMeta(line))
		pattern := `^\s*` + strings.ReplaceAll(strings.Join(words, `\s+`), "…", ".*") + `\s*$`
		at := slices.IndexFunc(rest, regexp.MustCompile(pattern).MatchString)
		if at < 0 {
			t.Fatalf("the page shows %q, which is missing or out of order in:\n%s", line, output)
		}
		rest = rest[at+1:]
	}
}

// applyDiff applies one hunk that has no header.
func applyDiff(t *testing.T, text, diff string) string {
	t.Helper()
	var before, after strings.Builder
	for line := range strings.Lines(diff) {
		if line[0] != '+' {
			before.WriteString(line[1:])
		}
		if line[0] != '-' {
			after.WriteString(line[1:])
		}
	}
	if strings.Count(text, before.String()) != 1 {
		t.Fatalf("want %q once in:\n%s", before.String(), text)
	}
	return strings.Replace(text, before.String(), after.String(), 1)
}
