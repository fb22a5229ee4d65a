package clusterfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	maxBytes = 1 << 20

	copyAgain = "copy the file again from where `sheaf cluster init` wrote it"
	giveOne   = "give one that `sheaf cluster init` wrote"
)

// A source is a file that is being read, and the first thing found wrong with it.
type source struct {
	path string
	err  error
}

// A section is one YAML mapping. It is read by hand so that every error has a line, and none quotes a private key.
type section struct {
	*source
	node *yaml.Node
}

func read(path string) (section, error) {
	file, err := os.Open(path)
	if err != nil {
		return section{}, fmt.Errorf("cannot read the cluster file: %w; %s", err, giveOne)
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxBytes+1))
	switch {
	case err != nil:
		return section{}, fmt.Errorf("cannot read the cluster file: %w; %s", err, giveOne)
	case len(text) > maxBytes:
		return section{}, fmt.Errorf("%s is over 1 MiB, so it is not a cluster file; %s", path, giveOne)
	}
	var first, second yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	if err = decoder.Decode(&first); err == nil {
		err = decoder.Decode(&second)
	}
	switch {
	case err == nil:
		return section{}, fmt.Errorf("%s: line %d: a second document begins; %s", path, second.Line, copyAgain)
	case !errors.Is(err, io.EOF):
		return section{}, fmt.Errorf("%s: %s: the file is damaged; %s", path, strings.TrimPrefix(err.Error(), "yaml: "), copyAgain)
	case len(first.Content) == 0:
		return section{}, fmt.Errorf("%s is empty; %s", path, copyAgain)
	case first.Content[0].Kind != yaml.MappingNode:
		return section{}, fmt.Errorf("%s is not a cluster file; %s", path, giveOne)
	}
	return section{&source{path: path}, first.Content[0]}, nil
}

func (s *source) failAt(node *yaml.Node, message string, args ...any) {
	if s.err == nil {
		s.err = fmt.Errorf("%s: line %d: %w", s.path, node.Line, fmt.Errorf(message, args...))
	}
}

// fail blames the line of a key or, if that is missing, the section's first.
func (s section) fail(key, message string, args ...any) {
	at := s.find(key)
	if at == nil {
		at = s.node
	}
	s.failAt(at, message, args...)
}

func (s section) find(key string) *yaml.Node {
	for pair := range slices.Chunk(s.node.Content, 2) {
		if pair[0].Value == key {
			return pair[1]
		}
	}
	return nil
}

// allow refuses other keys, and any that comes twice.
func (s section) allow(keys ...string) {
	for pair := range slices.Chunk(s.node.Content, 2) {
		switch key := pair[0]; {
		case !slices.Contains(keys, key.Value):
			s.failAt(key, "unknown key %.40q; the keys here are %s", key.Value, strings.Join(keys, ", "))
			return
		case s.find(key.Value) != pair[1]:
			s.failAt(key, "%q is given twice; keep one", key.Value)
			return
		}
	}
}

// value returns an empty node in place of one that is missing or of another kind.
func (s section) value(key string, kind yaml.Kind, what string) *yaml.Node {
	switch node := s.find(key); {
	case node == nil:
		s.fail(key, "the key %q is missing; %s", key, copyAgain)
	case node.Kind != kind || node.Value == "" && len(node.Content) == 0:
		s.fail(key, "%q needs %s; %s", key, what, copyAgain)
	default:
		return node
	}
	return &yaml.Node{}
}

func (s section) text(key string) string { return s.value(key, yaml.ScalarNode, "one value").Value }

func (s section) number(key string) int {
	n, err := strconv.Atoi(s.text(key))
	if err != nil {
		s.fail(key, "%q needs a whole number; %s", key, copyAgain)
	}
	return n
}

func (s section) section(key string, keys ...string) section {
	inner := section{s.source, s.value(key, yaml.MappingNode, "the keys "+strings.Join(keys, ", "))}
	inner.allow(keys...)
	return inner
}

func (s section) list(key string, keys ...string) (entries []section) {
	what := "a list of entries with the keys " + strings.Join(keys, ", ")
	for _, node := range s.value(key, yaml.SequenceNode, what).Content {
		if node.Kind != yaml.MappingNode {
			s.failAt(node, "%q needs %s; %s", key, what, copyAgain)
			return nil
		}
		entry := section{s.source, node}
		entry.allow(keys...)
		entries = append(entries, entry)
	}
	return entries
}
