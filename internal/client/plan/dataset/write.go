package dataset

import (
	"errors"
	"fmt"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/client/plan/graph"
	"github.com/sheaf-mr/sheaf/internal/engine/compression"
	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// AnyRows is the format that needs to know nothing of the rows beforehand.
const AnyRows = "jsonl"

// write ends the job with its results.
func (t *translator) write(j *Job) (err error) {
	var outputs []graph.Output
	for _, result := range j.described.Results {
		n := j.nodes[result.Node]
		o, err := t.output(n, result)
		if err != nil {
			return n.errorAt(err)
		}
		// A test gets each result as one list of values. What its output() says has been checked all the same.
		if t.Output.Format.ForTests {
			o.Format, o.Writing, o.PartitionBy = t.Output.Format, nil, nil
		}
		outputs = append(outputs, o)
	}
	if t.Graph, err = t.b.Write(outputs...); err != nil {
		return errors.New(inPythonsWords.Replace(err.Error()))
	}
	for i, warning := range t.Warnings {
		t.Warnings[i] = inPythonsWords.Replace(warning)
	}
	return nil
}

func (t *translator) output(n *node, result *model.PythonResult) (o graph.Output, err error) {
	o = t.Output
	o.Result, o.Name, o.OrLines = t.rows(n), result.Name, true
	if result.Format != "" {
		table := format.TableNamed(result.Format)
		if table == nil {
			return o, fmt.Errorf("output(format=%q) is unknown: use one of %s", result.Format, strings.Join(format.TableNames(), ", "))
		}
		o.Format = table.Info()
	}
	switch _, unknown := compression.Suffix(result.Compress); {
	case result.Compress == "":
	case result.Compress != "none" && unknown != nil:
		return o, fmt.Errorf(`output(compress=%q) is unknown: use "gzip", "zstd" or "none"`, result.Compress)
	case t.Printed:
	case result.Compress == "none":
		o.Writing = nil
	default:
		o.Writing = &model.Writing{Compression: result.Compress}
	}
	if n.items == stringItems {
		if len(result.Types)+len(result.PartitionBy) > 0 || result.Format != "" {
			return o, errors.New("output() has format=, partition_by= or types=, which are for dicts, and these items are strings")
		}
		o.Format, o.PartitionBy = format.TableNamed(AnyRows).Info(), nil
		return o, nil
	}
	if o.Result, err = cast(t.b, o.Result, result.Types, "output(types=)", ""); err != nil {
		return o, err
	}
	if len(result.PartitionBy) > 0 {
		o.PartitionBy = nil
	}
	for _, text := range result.PartitionBy {
		o.PartitionBy = append(o.PartitionBy, graph.Name{Text: text, Flag: "output(partition_by=)"})
	}
	for _, name := range o.PartitionBy {
		if _, err := t.b.Require(o.Result, name); err != nil {
			return o, err
		}
	}
	if t.Printed {
		o.PartitionBy = nil
	}
	return o, nil
}
