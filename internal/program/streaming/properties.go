package streaming

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

// Properties is a job's configuration under Hadoop's current names. An empty value counts as unset.
type Properties map[string]string

// The properties in which the command line's options reach the tasks, as they do in Hadoop.
const (
	Mapper      = "stream.map.streamprocessor"
	Combiner    = "stream.combine.streamprocessor"
	Reducer     = "stream.reduce.streamprocessor"
	Environment = "stream.addenvironment"
	InputFormat = "mapred.input.format.class"
	Partitioner = "mapred.partitioner.class"
	JobName     = "mapreduce.job.name"
	OldJobName  = "mapred.job.name"
	Maps        = "mapreduce.job.maps"
	Reduces     = "mapreduce.job.reduces"
)

// maxExpansions is Hadoop's limit, which ends a cycle.
const maxExpansions = 20

var reference = regexp.MustCompile(`\$\{[^}$ ]+\}`)

// Get returns a property with its references expanded.
func (p Properties) Get(name string) string { return p.Expand(p[name]) }

// Expand replaces each ${name} with that property, up to the first that is unset.
func (p Properties) Expand(text string) string {
	for range maxExpansions {
		found := reference.FindString(text)
		if found == "" {
			break
		}
		value := p[found[len("${"):len(found)-len("}")]]
		if value == "" || strings.Contains(value, found) {
			break
		}
		text = strings.Replace(text, found, value, 1)
	}
	return text
}

// SetCommand stores a command in an encoding that keeps it from being expanded.
func (p Properties) SetCommand(name, text string) {
	delete(p, name)
	if text != "" {
		p[name] = url.QueryEscape(text)
	}
}

// Command undoes SetCommand.
func (p Properties) Command(name string) string {
	text, _ := url.QueryUnescape(p[name]) // Only SetCommand writes it.
	return text
}

// A Reader reads typed properties, and keeps what was wrong with them.
type Reader struct {
	Properties
	Err error
}

// Refuse notes that a property cannot be honoured.
func (r *Reader) Refuse(name, why string) {
	r.Err = errors.Join(r.Err, fmt.Errorf("%s=%s: %s", name, r.Get(name), why))
}

// Int returns a whole number that is not below least.
func (r *Reader) Int(name string, unset, least int) int {
	text := strings.TrimSpace(r.Get(name))
	if text == "" {
		return unset
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < least {
		r.Refuse(name, fmt.Sprintf("want a whole number from %d up", least))
		return unset
	}
	return n
}

// Bool returns unset for any word but true and false, as Hadoop does.
func (r *Reader) Bool(name string, unset bool) bool {
	switch strings.ToLower(strings.TrimSpace(r.Get(name))) {
	case "true":
		return true
	case "false":
		return false
	}
	return unset
}

// Class returns which of the known classes a property names, or "" if it is unset. Those are given without the
// org.apache.hadoop that they all start with.
func (r *Reader) Class(name string, known ...string) string {
	class := strings.TrimSpace(r.Get(name))
	for _, candidate := range known {
		if class == "org.apache.hadoop."+candidate {
			return candidate
		}
	}
	if class != "" {
		r.Refuse(name, "Sheaf runs no Java, and stands in only for org.apache.hadoop.{"+strings.Join(known, ", ")+"}")
	}
	return ""
}

func (r *Reader) separator(name string) []byte { return []byte(cmp.Or(r.Get(name), "\t")) }
