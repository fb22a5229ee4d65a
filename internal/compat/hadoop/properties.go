package hadoop

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/program/streaming"
	"github.com/sheaf-mr/sheaf/internal/system/lazy"
)

// newNames maps Hadoop 1's names to today's.
var newNames = map[string]string{
	"mapred.reduce.tasks":                       streaming.Reduces,
	"mapred.map.tasks":                          streaming.Maps,
	streaming.OldJobName:                        streaming.JobName,
	"map.output.key.field.separator":            "mapreduce.map.output.key.field.separator",
	"mapred.text.key.partitioner.options":       "mapreduce.partition.keypartitioner.options",
	"mapred.text.key.comparator.options":        "mapreduce.partition.keycomparator.options",
	"mapred.output.key.comparator.class":        "mapreduce.job.output.key.comparator.class",
	"mapred.input.dir.recursive":                recursive,
	"key.value.separator.in.input.line":         "mapreduce.input.keyvaluelinerecordreader.key.value.separator",
	"mapred.line.input.format.linespermap":      linesPerMap,
	"mapred.textoutputformat.separator":         "mapreduce.output.textoutputformat.separator",
	"mapred.output.compress":                    compress,
	"mapred.output.compression.codec":           codec,
	"mapred.min.split.size":                     minSplit,
	"mapred.task.timeout":                       "mapreduce.task.timeout",
	"mapred.map.max.attempts":                   "mapreduce.map.maxattempts",
	"mapred.reduce.max.attempts":                "mapreduce.reduce.maxattempts",
	"mapred.map.tasks.speculative.execution":    "mapreduce.map.speculative",
	"mapred.reduce.tasks.speculative.execution": "mapreduce.reduce.speculative",
	"fs.default.name":                           "fs.defaultFS",
}

// unimplemented matches, under their old and new names, the properties that would change a result in Hadoop and do
// nothing here. harmless holds the values with which they would not. Any other name is tuning, or the user's own.
var unimplemented = []struct {
	name     func() *regexp.Regexp
	harmless []string
	why      string
}{
	{wholeName(`fs\.defaultFS`), []string{"file:///", "file:/", "local"}, "a path with no scheme is a local one"},
	{wholeName(`textinputformat\.record\.delimiter`), nil, "a record is always a line"},
	{wholeName(`stream\.(map|reduce)\.(input|output)`), []string{"text"}, "commands read and write only text"},
	{wholeName(`mapred(uce\.input)?\.linerecordreader\.(line\.)?maxlength`), []string{"2147483647"}, "no line is ever dropped"},
	{wholeName(`mapreduce\.(map|reduce)\.(failures\.maxpercent|skip\.max(records|groups))|mapred\.max\.(map|reduce)\.failures\.percent|` +
		`mapred\.skip\.(map|reduce)\.max\.skip\.(records|groups)`), []string{"0"}, "a job succeeds only with all its tasks and records"},
	{wholeName(`mapreduce\.fileoutputcommitter\.marksuccessfuljobs`), []string{"true"}, "a finished output always has _SUCCESS"},
	{wholeName(`mapreduce\.(map|reduce)\.env(\..+)?|mapred\.(map\.|reduce\.)?child\.env|stream\.addenvironment`), nil, "use -cmdenv"},
	{wholeName(`mapreduce\.job\.cache\.(files|archives)|mapred\.cache\.(files|archives)|tmp(files|archives|jars)`), nil, "use -files or -archives"},
	{wholeName(`stream\.(map|combine|reduce)\.streamprocessor`), nil, "use -mapper, -combiner or -reducer"},
	{wholeName(`aggregate\.max\.num\.unique\.values`), nil, "every distinct value is counted"},
	{wholeName(`(mapreduce\.(job|map)|mapred)\.(map)?output\.(key|value)\.class`), []string{"org.apache.hadoop.io.Text"}, "keys and values are text"},
	{wholeName(`mapred\.(mapper|reducer|combiner|map\.runner|output\.(format|committer|value\.groupfn)|input\.pathFilter)\.class|` +
		`mapreduce\.job\.(map|reduce|combine|partitioner|(in|out)putformat|(output|combiner)\.group\.comparator)\.class|` +
		`mapreduce\.input\.pathFilter\.class|stream\..*\.class`), nil, "Sheaf runs no Java"},
}

// wholeName matches all of a property's name. It is compiled on first use, and not at each start of the program.
func wholeName(pattern string) func() *regexp.Regexp { return lazy.Regexp(`^(` + pattern + `)$`) }

// properties gathers -conf, -D and -jobconf, of which the last counts.
func (o options) properties() (streaming.Properties, error) {
	p := streaming.Properties{}
	for _, path := range o["conf"] {
		if err := readConf(p, path); err != nil {
			return nil, fmt.Errorf("-conf %s: %w", path, err)
		}
	}
	for _, setting := range slices.Concat(o["D"], o["jobconf"]) {
		name, value, ok := strings.Cut(setting, "=")
		if !ok || name == "" {
			return nil, fmt.Errorf("the property %q is not name=value", setting)
		}
		p[name] = value
	}
	maps.DeleteFunc(p, func(_, value string) bool { return value == "" })
	for old, name := range newNames {
		if p[old] != "" {
			p[name] = cmp.Or(p[name], p[old])
			p[old] = p[name]
		}
	}
	r := streaming.Reader{Properties: p}
	for _, name := range slices.Sorted(maps.Keys(p)) {
		for _, u := range unimplemented {
			if u.name().MatchString(name) && !slices.Contains(u.harmless, strings.TrimSpace(p.Get(name))) {
				r.Refuse(name, "not supported: "+u.why)
			}
		}
	}
	return p, r.Err
}

func readConf(p streaming.Properties, uri string) error {
	path, err := locate(uri)
	if err != nil {
		return err
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var conf struct {
		XMLName    xml.Name `xml:"configuration"`
		Properties []struct {
			Name  string `xml:"name"`
			Value string `xml:"value"`
		} `xml:"property"`
		Others []struct{ XMLName xml.Name } `xml:",any"`
	}
	if err := xml.Unmarshal(data, &conf); err != nil {
		return err
	}
	if len(conf.Others) > 0 {
		return fmt.Errorf("<%s> is not supported, only <property>", conf.Others[0].XMLName.Local)
	}
	for _, property := range conf.Properties {
		p[strings.TrimSpace(property.Name)] = property.Value
	}
	return nil
}
