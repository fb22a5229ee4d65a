package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const introduction = `<!-- Generated from the commands' help by scripts/generate. Do not edit. -->

# Commands and flags

This page has the same text as ~sheaf COMMAND --help~. The [guides](../README.md) explain when to use what.

A SIZE is written like ~100B~, ~64MiB~ or ~1GB~, and ~64M~ means ~64MB~, which counts in thousands. A TIME is written like
~30s~ or ~5m~. If you repeat a flag that is not repeatable, the last value counts. A second, different list of fields or
columns, as for ~--key~ or ~--aggregate~, is refused.

`

// machineDefaults describes the defaults that the help computes from the machine, since the page must be the same everywhere.
var machineDefaults = map[string]string{"slots": "the number of cores, if memory allows"}

// statedDefault matches the default with which a flag's help may end, as in "(default: stdout)".
var statedDefault = regexp.MustCompile(` \(default:? ([^()]*)\)$`)

var markdownEscaper = strings.NewReplacer(`\`, `\\`, "|", `\|`, "*", `\*`, "<", `\<`, "$", `\$`, "~", `\~`)

// A flagRow is a flag as its table shows it.
type flagRow struct{ name, syntax, defaultValue, meaning string }

// A page is the reference while it is being written.
type page struct {
	strings.Builder
	// describedIn holds the command under which a flag first appeared. Later commands link to that one.
	describedIn map[flagRow]*cobra.Command
}

// reference returns the Markdown page for all the commands below root.
func reference(root *cobra.Command) string {
	p := &page{describedIn: map[flagRow]*cobra.Command{}}
	p.WriteString(strings.ReplaceAll(introduction, "~", "`"))
	commands := runnableCommands(root)
	p.WriteString("| Command | What it does |\n|---|---|\n")
	for _, cmd := range commands {
		fmt.Fprintf(p, "| %s | %s |\n", link(cmd), markdownEscaper.Replace(cmd.Short))
	}
	for _, cmd := range commands {
		p.addHelp(cmd)
		p.addFlags(cmd)
	}
	return p.String()
}

// runnableCommands lists the commands below parent that are not hidden and do more than hold others.
func runnableCommands(parent *cobra.Command) []*cobra.Command {
	var commands []*cobra.Command
	for _, cmd := range parent.Commands() {
		switch {
		case cmd.HasSubCommands():
			commands = append(commands, runnableCommands(cmd)...)
		case !cmd.Hidden:
			commands = append(commands, cmd)
		}
	}
	return commands
}

func link(cmd *cobra.Command) string {
	return fmt.Sprintf("[`%s`](#%s)", cmd.CommandPath(), strings.ReplaceAll(cmd.CommandPath(), " ", "-"))
}

func (p *page) addHelp(cmd *cobra.Command) {
	description := strings.TrimSpace(cmd.Long)
	if description == "" {
		description = cmd.Short + "."
	}
	fmt.Fprintf(p, "\n## %s\n\n```text\n%s\n\n%s\n", cmd.CommandPath(), cmd.UseLine(), description)
	if cmd.Example != "" {
		fmt.Fprintf(p, "\nExamples:\n%s\n", cmd.Example)
	}
	p.WriteString("```\n")
}

// addFlags writes a table of the flags that no earlier command has in the same form, and links for the rest.
func (p *page) addFlags(cmd *cobra.Command) {
	var own []flagRow
	var earlier []*cobra.Command
	shared := map[*cobra.Command][]string{}
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if flag.Hidden {
			return
		}
		row := rowOf(flag)
		first, described := p.describedIn[row]
		if !described {
			p.describedIn[row] = cmd
			own = append(own, row)
			return
		}
		if !slices.Contains(earlier, first) {
			earlier = append(earlier, first)
		}
		shared[first] = append(shared[first], "`--"+row.name+"`")
	})
	if len(own) > 0 {
		p.WriteString("\n| Flag | Default | Meaning |\n|---|---|---|\n")
	}
	for _, row := range own {
		fmt.Fprintf(p, "| %s | %s | %s |\n", row.syntax, markdownEscaper.Replace(row.defaultValue), markdownEscaper.Replace(row.meaning))
	}
	for _, first := range earlier {
		fmt.Fprintf(p, "\nIt takes these flags as %s does: %s.\n", link(first), strings.Join(shared[first], ", "))
	}
}

func rowOf(flag *pflag.Flag) flagRow {
	placeholder, usage := pflag.UnquoteUsage(flag)
	row := flagRow{name: flag.Name, meaning: strings.Join(strings.Fields(usage), " ")}
	switch {
	case placeholder == "":
		row.syntax = fmt.Sprintf("`--%s`", flag.Name)
	case flag.NoOptDefVal != "":
		row.syntax = fmt.Sprintf("`--%s[=%s]`", flag.Name, placeholder)
	default:
		row.syntax = fmt.Sprintf("`--%s %s`", flag.Name, placeholder)
	}
	if flag.Shorthand != "" {
		row.syntax = fmt.Sprintf("`-%s`, %s", flag.Shorthand, row.syntax)
	}
	stated := statedDefault.FindStringSubmatch(row.meaning)
	switch {
	case machineDefaults[flag.Name] != "":
		row.defaultValue = machineDefaults[flag.Name]
	case stated != nil:
		row.defaultValue = stated[1]
		row.meaning = strings.TrimSuffix(row.meaning, stated[0])
	case !slices.Contains([]string{"0", "false", "[]"}, flag.DefValue):
		row.defaultValue = flag.DefValue
	}
	return row
}
