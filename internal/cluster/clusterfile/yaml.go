package clusterfile

import (
	"go.yaml.in/yaml/v3"

	"github.com/sheaf-mr/sheaf/internal/system/yamlfile"
)

const (
	copyAgain = "copy the file again from where `sheaf cluster init` wrote it"
	giveOne   = "give one that `sheaf cluster init` wrote"
)

var clusterFile = yamlfile.Kind{
	Name:           "a cluster file",
	Unreadable:     "cannot read the cluster file: %w; " + giveOne,
	TooLarge:       "%s is over 1 MiB, so it is not a cluster file; " + giveOne,
	Empty:          "%s is empty; " + copyAgain,
	SecondDocument: "%s: line %d: a second document begins; " + copyAgain,
	Invalid:        "%s: %s: the file is damaged; " + copyAgain,
}

// A section is one mapping of a cluster file, with its values by key.
type section struct {
	*yamlfile.Reader
	mapping yamlfile.Value
	values  map[string]yamlfile.Value
}

func newSection(reader *yamlfile.Reader, mapping yamlfile.Value) section {
	s := section{reader, mapping, map[string]yamlfile.Value{}}
	reader.Pairs(mapping, func(key string, v yamlfile.Value) { s.values[key] = v })
	return s
}

// only refuses all other keys.
func (s section) only(keys ...string) section {
	known := yamlfile.Keys{}
	for _, key := range keys {
		known[key] = func(yamlfile.Value) {}
	}
	s.Mapping(s.mapping, known)
	return s
}

func (s section) has(key string) bool { return s.values[key].Node != nil }

// value returns the value of a key that must have one.
func (s section) value(key string) yamlfile.Value {
	v := s.values[key]
	if v.Node == nil {
		s.Fail(s.mapping, "the key %q is missing; %s", key, copyAgain)
		v.Node = &yaml.Node{}
	} else if v.Value == "" && len(v.Content) == 0 {
		s.Fail(v, "%q has no value; %s", key, copyAgain)
	}
	return v
}

func (s section) text(key string) string { return s.Scalar(s.value(key)) }

func (s section) section(key string) section { return newSection(s.Reader, s.value(key)) }

func (s section) fail(key, format string, args ...any) { s.Fail(s.value(key), format, args...) }
