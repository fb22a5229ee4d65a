// Command manual writes documentation from sheaf's commands: man pages and shell completions under a prefix, or the
// manual's reference page. It stands apart so that sheaf itself carries no Markdown renderer.
package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/sheaf-mr/sheaf/internal/cli"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "manual:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	switch {
	case len(args) == 2 && args[0] == "--reference":
		return os.WriteFile(args[1], []byte(reference(cli.Commands())), 0o644)
	case len(args) == 1:
		return writeManPages(filepath.Join(args[0], "share"))
	}
	return errors.New("usage: manual PREFIX, or manual --reference FILE")
}
