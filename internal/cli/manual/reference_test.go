package main

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"

	"github.com/sheaf-mr/sheaf/internal/cli"
)

func TestTheReferenceIsCurrent(t *testing.T) {
	stored, err := os.ReadFile("../../../docs/reference/commands.md")
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(stored), reference(cli.Commands())); diff != "" {
		t.Errorf("docs/reference/commands.md is stale: run scripts/generate\n%s", diff)
	}
}

func TestTheReferenceShowsDefaultsAndDescribesASharedFlagOnce(t *testing.T) {
	root := &cobra.Command{Use: "sheaf"}
	for _, name := range []string{"first", "second"} {
		cmd := &cobra.Command{Use: name}
		cmd.Flags().StringP("output", "o", "", "write to `DIR`\n(default: stdout)")
		cmd.Flags().Int("tries", len(name), "try `N` times, as in a|b")
		cmd.Flags().Int("slots", 64, "run `N` tasks")
		root.AddCommand(cmd)
	}
	got := reference(root)
	for _, want := range []string{
		"| `-o`, `--output DIR` | stdout | write to DIR |\n",
		"| `--tries N` | 5 | try N times, as in a\\|b |\n",
		"| `--tries N` | 6 | try N times, as in a\\|b |\n",
		"| `--slots N` | the number of cores, if memory allows | run N tasks |\n",
		"It takes these flags as [`sheaf first`](#sheaf-first) does: `--output`, `--slots`.\n",
	} {
		if strings.Count(got, want) != 1 {
			t.Errorf("want %q once in:\n%s", want, got)
		}
	}
}
