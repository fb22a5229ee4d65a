package graph

import (
	"slices"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// A join whose right side is small is a hash join: a step keys that side, and each map of the next holds all of it.
// The left side is then not shuffled, and a grouping can follow in the same step.

const (
	// maxLookupBytes is a right side that most often fits in the default --memory. One that does not is only slower.
	maxLookupBytes = 96 << 20
	// minProbeBytes is a left side whose shuffle would cost less than starting its maps.
	minProbeBytes = 1 << 20
	// usualExpansion is by how much a compressed or binary table grows when it is read.
	usualExpansion = 4
)

// looksUp reports whether a join is a hash join. An incremental job has none, since a change to its right side would
// run every map of the left again.
func (b *Builder) looksUp(left, right Result, j Join) bool {
	leftBytes, _ := left.size()
	rightBytes, bounded := right.size()
	return !b.Incremental && j.Reducers == nil && bounded && rightBytes <= maxLookupBytes && leftBytes > max(rightBytes, minProbeBytes)
}

// size estimates a result's bytes by those of the inputs that it comes from. It is not bounded by them after a program or a join.
func (r Result) size() (bytes int64, bounded bool) {
	bounded = true
	for _, leaf := range r.leaves() {
		if leaf.input != nil {
			bytes += leaf.input.expandedBytes()
			continue
		}
		bytes += leaf.step.inputBytes
		bounded = bounded && !leaf.step.mayGrow
	}
	return bytes, bounded
}

// inheritSize notes that the step reads r.
func (s *Step) inheritSize(r Result) {
	const plenty = 1 << 50 // A result that is read many times could otherwise overflow.
	bytes, bounded := r.size()
	s.inputBytes = min(s.inputBytes+bytes, plenty)
	s.mayGrow = s.mayGrow || !bounded || s.RunsProgram
}

func (in *Input) expandedBytes() int64 {
	if slices.ContainsFunc(in.Files, func(f File) bool { return !f.Splittable || f.Starts != nil }) {
		return in.Bytes * usualExpansion
	}
	return in.Bytes
}

// lookUp makes s, which has the join as its Grouping, a map that reads only the left side.
func (b *Builder) lookUp(s *Step, left, right Result) {
	s.Lookup = &model.Lookup{LeftKey: s.Grouping.Key, Join: s.Grouping.Join}
	s.Grouping = nil
	s.read(left)
	s.inheritTypes(right)

	// A column that either side may have must be sought in both by one step.
	inEither := func(name Name) bool {
		return slices.ContainsFunc(left.required, func(other Name) bool { return other.String() == name.String() })
	}
	shared := right.clone()
	shared.required = slices.DeleteFunc(shared.required, func(name Name) bool { return !inEither(name) })
	s.Lookup.Required = s.require(shared)
	right.required = slices.DeleteFunc(slices.Clone(right.required), inEither)

	s.keyed = b.newStep("join keys")
	s.keyed.KeysFor = s.Lookup.Join
	s.keyed.read(right)
	s.keyed.expect(right.columns)
	s.keyed.UsualColumns = append(s.keyed.UsualColumns, model.SchemaOf(model.KeyedColumns()...))
	s.keyed.WritesRows = true
}
