// Package hadoop translates the arguments of Hadoop Streaming into an ordinary job, and answers the `hadoop fs`
// commands that launch scripts put around it.
package hadoop

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// ErrLaunch marks what Hadoop refuses with exit status 5: input that cannot be listed, or an output that exists.
var ErrLaunch = errors.New("cannot launch the job")

// An arity says how many words follow an option.
type arity int

const (
	none arity = iota + 1
	one
	several
	// refused is for what Sheaf cannot honour.
	refused
)

var genericOptions = map[string]arity{
	"D": one, "conf": one, "files": one, "archives": one, "fs": one, "jt": one, "libjars": refused, "tokenCacheFile": refused,
}

var streamingOptions = map[string]arity{
	"input": several, "output": one, "mapper": one, "combiner": one, "reducer": one, "numReduceTasks": one,
	"inputformat": one, "outputformat": one, "partitioner": one, "io": one,
	"file": several, "cmdenv": one, "jobconf": one, "lazyOutput": none, "verbose": none,
	"inputreader": refused, "cacheFile": refused, "cacheArchive": refused, "mapdebug": refused, "reducedebug": refused,
	"background": refused, "additionalconfspec": refused, "dfs": refused,
}

// OptionNames lists the options that Hadoop Streaming has, without their dashes.
func OptionNames() []string {
	return slices.Concat(slices.Sorted(maps.Keys(genericOptions)), slices.Sorted(maps.Keys(streamingOptions)))
}

// An ArgumentError is for a word that is neither an option nor the value of one. Index is its place among the arguments.
type ArgumentError struct {
	Word  string
	Index int
}

func (e *ArgumentError) Error() string {
	name, _, _ := strings.Cut(e.Word, "=") // The value may be a secret that was meant for -cmdenv.
	return fmt.Sprintf("unexpected argument %q", name)
}

// options holds the words that followed each option, in order.
type options map[string][]string

// first is the value that counts of an option that takes one.
func (o options) first(name string) string {
	if len(o[name]) == 0 {
		return ""
	}
	return o[name][0]
}

// optionName is "" for a word with no dash. Hadoop takes two dashes too.
func optionName(word string) string {
	name, ok := strings.CutPrefix(word, "-")
	if !ok {
		return ""
	}
	return strings.TrimPrefix(name, "-")
}

func isStreamingOption(word string) bool { return streamingOptions[optionName(word)] != 0 }

func isGenericOption(word string) bool {
	return genericOptions[optionName(word)] != 0 || strings.HasPrefix(word, "-D")
}

func parseArgs(args []string) (options, error) {
	if i := slices.IndexFunc(args, func(arg string) bool { return strings.Contains(arg, "\x00") }); i >= 0 {
		return nil, fmt.Errorf("argument %d holds a NUL byte", i+1)
	}
	o := options{}
	total := len(args)
	for generic := true; len(args) > 0; {
		word, name := args[0], optionName(args[0])
		args = args[1:]
		takes := streamingOptions[name]
		switch {
		case takes != 0:
			generic = false
		case !isGenericOption(word):
			return nil, &ArgumentError{Word: word, Index: total - len(args) - 1}
		case !generic:
			return nil, misplaced(word)
		case genericOptions[name] == 0: // -Dname=value
			o["D"] = append(o["D"], word[len("-D"):])
			continue
		default:
			takes = genericOptions[name]
		}
		count := slices.IndexFunc(args, isStreamingOption)
		if count < 0 {
			count = len(args)
		}
		switch {
		case takes == refused:
			return nil, fmt.Errorf("-%s is not supported by Sheaf", name)
		case takes == none:
			o[name] = []string{}
			continue
		case count == 0:
			return nil, fmt.Errorf("-%s needs a value", name)
		case takes == one:
			count = 1
		}
		o[name] = append(o[name], args[:count]...)
		args = args[count:]
	}
	return o, o.check()
}

func misplaced(word string) error {
	name, _, _ := strings.Cut(word, "=")
	return fmt.Errorf("%s is a generic option, and must come before -input, -mapper and their like", name)
}

func (o options) check() error {
	if i := slices.IndexFunc(o["input"], isGenericOption); i >= 0 { // Hadoop looks for an input of that name
		return fmt.Errorf("%w: %w", ErrLaunch, misplaced(o["input"][i]))
	}
	if i := slices.IndexFunc(o["file"], isGenericOption); i >= 0 {
		return misplaced(o["file"][i])
	}
	for _, name := range []string{"input", "output", "mapper"} {
		if o.first(name) == "" {
			return fmt.Errorf("-%s is required", name)
		}
	}
	for name, known := range map[string][]string{
		"fs": {"local", "file:///", "file:/"}, "jt": {"local"}, "io": {"text"},
		"outputformat": {"org.apache.hadoop.mapred.TextOutputFormat", "TextOutputFormat"},
	} {
		if value := o.first(name); value != "" && !slices.Contains(known, value) {
			return fmt.Errorf("-%s %s is not supported by Sheaf, only -%[1]s %[3]s", name, value, known[0])
		}
	}
	return nil
}
