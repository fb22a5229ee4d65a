package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

// The commands themselves are tested from outside, in e2e.

func TestTheManualNamesEveryCommandAndFlag(t *testing.T) {
	pages, _ := filepath.Glob("../../docs/*/*.md")
	var manual string
	for _, page := range pages {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		manual += string(text)
	}
	for commands := Commands().Commands(); len(commands) > 0; commands = commands[1:] {
		cmd := commands[0]
		commands = append(commands, cmd.Commands()...)
		names := []string{cmd.CommandPath()}
		cmd.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, "--"+flag.Name) })
		for _, name := range names {
			if !strings.Contains(manual, name) {
				t.Errorf("the manual leaves out %s", name)
			}
		}
	}
}
