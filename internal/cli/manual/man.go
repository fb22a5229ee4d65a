package main

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"

	"github.com/sheaf-mr/sheaf/internal/cli"
)

// writeManPages writes the man pages and the shell completions into a directory such as /usr/share.
func writeManPages(share string) error {
	for _, dir := range []string{"man/man1", "bash-completion/completions", "zsh/vendor-completions", "fish/vendor_completions.d"} {
		if err := os.MkdirAll(filepath.Join(share, dir), 0o755); err != nil {
			return err
		}
	}
	root := cli.Commands()
	root.DisableAutoGenTag = true
	keepLayout(root)
	return errors.Join(
		doc.GenManTree(root, &doc.GenManHeader{Source: "Sheaf", Manual: "Sheaf Manual"}, filepath.Join(share, "man/man1")),
		root.GenBashCompletionFileV2(filepath.Join(share, "bash-completion/completions/sheaf"), true),
		root.GenZshCompletionFile(filepath.Join(share, "zsh/vendor-completions/_sheaf")),
		root.GenFishCompletionFile(filepath.Join(share, "fish/vendor_completions.d/sheaf.fish"), true))
}

// keepLayout stops the help from being read as Markdown, which would eat the stars of a glob.
func keepLayout(cmd *cobra.Command) {
	if cmd.Long != "" {
		cmd.Long = "```\n" + cmd.Long + "\n```"
	}
	for _, sub := range cmd.Commands() {
		keepLayout(sub)
	}
}
