// Package dataset gives the graph of a Python job its meaning, as package chain does for flags.
//
// Parse checks the graph, and fuses neighbouring functions into stages (stages.go). Its caller then inspects the Inputs,
// and Build turns each node into operations of package graph (build.go). Nothing here does any I/O.
package dataset

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/client/plan/graph"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// maxNodes is far more than a person writes, and stops a loop that has run away.
const maxNodes = 10_000

// A Job is a graph that has been checked, as far as it can be without its files.
type Job struct {
	// Inputs are in the order of the function's parameters.
	Inputs []*Input

	described *model.PythonJob
	nodes     []*node
}

// An Input is one of the function's parameters. The caller of Build has filled in its graph.Input from the files.
type Input struct {
	*graph.Input
	// Parameter is its name.
	Parameter string
	// Used is false if no result depends on it.
	Used bool
	// LookedUp says that it is only ever the right side of a join, so that a sample needs all of it.
	LookedUp bool
}

type node struct {
	*model.PythonNode
	index   int32
	parents []*node
	// readers has an entry for each time that a node reads this one, and written counts the results that it is.
	readers []*node
	written int
	items   itemKind
	// input is set for an input, and stage for a node that runs in Python.
	input *Input
	stage *stage
	// orderMatters says that a later distinct() takes the first of these items, and sampled that they reach a result
	// other than through the right side of a join.
	orderMatters, sampled bool
}

// An itemKind is what is known of a node's items before the job runs.
type itemKind int

const (
	anyItems itemKind = iota
	stringItems
	fileItems
)

// The operations, by shorter names.
const (
	opRows       = model.PythonNode_OP_ROWS
	opLines      = model.PythonNode_OP_LINES
	opFiles      = model.PythonNode_OP_FILES
	opFilter     = model.PythonNode_OP_FILTER
	opMap        = model.PythonNode_OP_MAP
	opSplit      = model.PythonNode_OP_SPLIT
	opBranch     = model.PythonNode_OP_BRANCH
	opKey        = model.PythonNode_OP_KEY
	opReduce     = model.PythonNode_OP_REDUCE
	opSelect     = model.PythonNode_OP_SELECT
	opCast       = model.PythonNode_OP_CAST
	opWithSource = model.PythonNode_OP_WITH_SOURCE
	opUnion      = model.PythonNode_OP_UNION
	opAggregate  = model.PythonNode_OP_AGGREGATE
	opTop        = model.PythonNode_OP_TOP
	opDistinct   = model.PythonNode_OP_DISTINCT
	opSort       = model.PythonNode_OP_SORT
	opJoin       = model.PythonNode_OP_JOIN
)

func (n *node) is(ops ...model.PythonNode_Op) bool { return slices.Contains(ops, n.Op) }

// maps reports whether the node runs in Python, on items in the order in which they come.
func (n *node) maps() bool { return n.Op >= opMap && n.Op <= opKey }

func (n *node) shuffles() bool { return n.is(opAggregate, opTop, opDistinct, opSort, opJoin, opReduce) }

func (n *node) uses() int { return len(n.readers) + n.written }

// method is the name by which the user has called it.
func (n *node) method() string { return strings.ToLower(strings.TrimPrefix(n.Op.String(), "OP_")) }

// Parse checks a job's graph.
func Parse(described *model.PythonJob) (*Job, error) {
	if len(described.Nodes) > maxNodes {
		return nil, fmt.Errorf("the job calls %d methods, and the limit is %d", len(described.Nodes), maxNodes)
	}
	j := &Job{described: described}
	if err := j.link(); err != nil {
		return nil, err
	}
	for _, n := range slices.Backward(j.nodes) {
		n.noteReaders()
	}
	for _, n := range j.nodes {
		if n.is(opRows, opLines, opFiles) {
			in := &graph.Input{Name: "the input " + n.Name, Rows: n.is(opRows), Paths: n.is(opFiles), Named: n.headerNames()}
			n.input = &Input{Input: in, Parameter: n.Name, Used: n.uses() > 0, LookedUp: !n.sampled}
			j.Inputs = append(j.Inputs, n.input)
		}
		if err := n.settleItems(); err != nil {
			return nil, n.errorAt(err)
		}
		if err := n.joinStage(); err != nil {
			return nil, n.errorAt(err)
		}
	}
	return j, nil
}

var errMalformed = errors.New("the job's graph is not one that Sheaf's methods build")

func (j *Job) link() error {
	for i, described := range j.described.Nodes {
		n := &node{PythonNode: described, index: int32(i)}
		for _, read := range n.Reads {
			if read < 0 || int(read) >= i {
				return errMalformed
			}
			n.parents = append(n.parents, j.nodes[read])
			j.nodes[read].readers = append(j.nodes[read].readers, n)
		}
		if !n.hasItsParents() {
			return errMalformed
		}
		j.nodes = append(j.nodes, n)
	}
	for _, result := range j.described.Results {
		if result.Node < 0 || int(result.Node) >= len(j.nodes) {
			return errMalformed
		}
		j.nodes[result.Node].written++
	}
	if len(j.described.Results) == 0 {
		return errMalformed
	}
	return nil
}

func (n *node) hasItsParents() bool {
	switch {
	case n.is(opRows, opLines, opFiles):
		return len(n.parents) == 0
	case n.is(opUnion):
		return len(n.parents) > 0
	case n.is(opJoin):
		return len(n.parents) == 2
	}
	return n.Op >= opMap && n.Op < opJoin && len(n.parents) == 1 && n.is(opBranch) == n.parents[0].is(opSplit)
}

// noteReaders works out what follows from the nodes that read this one, for which it is known already.
func (n *node) noteReaders() {
	n.sampled = n.written > 0
	for _, reader := range n.readers {
		n.sampled = n.sampled || reader.sampled && (!reader.is(opJoin) || reader.parents[0] == n)
		n.orderMatters = n.orderMatters || reader.is(opDistinct) || reader.orderMatters && !reader.is(opAggregate, opReduce)
	}
}

// settleItems finds what kind the items are, and refuses a method that cannot work on those that it reads.
func (n *node) settleItems() error {
	const mapFirst = "a file is local only while a function has it, so first map() each to a dict or a string, such as its .source"
	switch {
	case n.is(opLines):
		n.items = stringItems
	case n.is(opFiles):
		n.items = fileItems
	case n.is(opFilter, opSplit, opBranch, opKey, opTop, opDistinct, opSort, opUnion):
		n.items = n.parents[0].items
	}
	for _, parent := range n.parents {
		namesColumns := n.is(opSelect, opCast, opJoin) || len(n.ThenBy) > 0 || len(n.Columns) > 0 && !parent.is(opKey)
		takesFiles := n.maps() || n.is(opUnion) && parent.stage == nil || n.is(opAggregate) && !namesColumns && parent.stage != nil
		switch {
		case parent.items == fileItems && !takesFiles:
			return fmt.Errorf("%s() cannot take files: %s", n.method(), mapFirst)
		case parent.items == stringItems && namesColumns:
			return fmt.Errorf("%s() names columns, and its items are strings: map() them to dicts first, or group them with key=", n.method())
		case n.is(opUnion) && (parent.items == fileItems) != (n.parents[0].items == fileItems):
			return fmt.Errorf("union() cannot mix files with other items: %s", mapFirst)
		case n.is(opUnion) && parent.items != n.items:
			n.items = anyItems
		}
	}
	if n.items == fileItems && n.written > 0 && !n.maps() {
		return errors.New("a result cannot be files: map() each to a dict or a string, or copy it to sheaf.output_dir()")
	}
	return nil
}

// Shuffles reports whether the job has any step with reducers, other than to write a result.
func (j *Job) Shuffles() bool { return slices.ContainsFunc(j.nodes, (*node).shuffles) }

// inPythonsWords rewrites the advice of package graph, which speaks of flags.
var inPythonsWords = strings.NewReplacer(
	"add to --on what must be equal, and leave out the rest with --columns", "add to on= what must be equal, and select() the rest of one side only",
	"--types", "cast()", "--then-by", "then_by=", "--partition-by", "partition_by=", "with no --key", "with no key",
	"--aggregate count", "aggregate()", "sort the result in a second step", "sort() the result", "total=sum(amount)", `total="sum(amount)"`,
)

// A positioned error has its file and line already.
type positioned struct{ error }

func (n *node) errorAt(err error) error {
	if _, done := errors.AsType[positioned](err); done || err == nil {
		return err
	}
	return positioned{fmt.Errorf("%s: %s", n.Position, inPythonsWords.Replace(err.Error()))}
}
