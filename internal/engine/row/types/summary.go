package types

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// A summary is a Learner's state as varints and sized strings: its version, the types of fields, and then the tree of
// fields from the root. It lies in shuffle files, so to change it, or the order of the measures, is to change the version.
const summaryVersion = 1

var errDamagedSummary = errors.New("a task's summary of its columns is damaged")

// AppendSummary appends all that l has learnt.
func (l *Learner) AppendSummary(dst []byte) []byte {
	dst = appendNumbers(dst, summaryVersion, int32(len(l.fieldTypes)))
	for _, column := range l.fieldTypes {
		dst = row.AppendName(row.AppendName(dst, column.Name), String(column.Type))
	}
	return l.root.appendSummary(dst)
}

func (f *field) appendSummary(dst []byte) []byte {
	dst = appendNumbers(dst, int32(len(f.declared)))
	for _, t := range f.declared {
		dst = appendNumbers(dst, int32(t.Kind), t.Bits, t.Precision, t.Scale, oneIf(t.Unsigned), oneIf(t.Utc))
	}
	dst = f.first.append(appendNumbers(dst, int32(f.family)))
	for m := range measures {
		dst = appendNumbers(dst, f.levels[m])
		if m < witnessedMeasures {
			dst = f.witnesses[m].append(dst)
		}
	}
	dst = appendNumbers(dst, int32(len(f.children)))
	for _, child := range f.children {
		dst = row.AppendName(appendNumbers(dst, int32(child.role)), child.name)
		dst = child.appendSummary(dst)
	}
	return dst
}

func (w witness) append(dst []byte) []byte {
	return row.AppendName(row.AppendName(dst, w.value), w.place)
}

func appendNumbers(dst []byte, numbers ...int32) []byte {
	for _, n := range numbers {
		dst = binary.AppendUvarint(dst, uint64(n))
	}
	return dst
}

func oneIf(b bool) int32 {
	if b {
		return 1
	}
	return 0
}

// Merge learns what another Learner of the same Describing has, as if its rows were added now.
func (l *Learner) Merge(summary []byte) error {
	r := &summaryReader{rest: summary}
	if version := r.number(); version != summaryVersion && !r.damaged {
		return fmt.Errorf("a task's summary of its columns has version %d, and this Sheaf reads only version %d", version, summaryVersion)
	}
	for range r.below(len(summary)) {
		name := r.text()
		if t, err := ParseType(r.text()); err == nil {
			l.addFieldType(&model.Column{Name: name, Type: t})
		}
	}
	err := l.merge(&l.root, r)
	if r.damaged || err == nil && len(r.rest) > 0 {
		return errDamagedSummary
	}
	if err != nil {
		return err
	}
	return l.checkWidth()
}

func (l *Learner) merge(f *field, r *summaryReader) error {
	for range r.below(len(r.rest)) {
		f.addDeclared(&model.Type{
			Kind: model.Type_Kind(r.number()), Bits: r.number(), Precision: r.number(), Scale: r.number(),
			Unsigned: r.number() == 1, Utc: r.number() == 1,
		})
	}
	family, first := family(r.below(len(familyNames))), r.witness()
	if family != noFamily {
		if err := f.setFamily(family, first); err != nil {
			return err
		}
	}
	for m := range measures {
		level := r.number()
		if m < witnessedMeasures {
			w := r.witness()
			if level > f.levels[m] {
				f.witnesses[m] = w
			}
		}
		f.levels[m] = max(f.levels[m], level)
	}
	for range r.below(len(r.rest)) {
		child := l.child(f, role(r.below(len(roleNames))), r.text())
		if err := l.merge(child, r); err != nil {
			return err
		}
	}
	return nil
}

// A summaryReader returns zeros once it has met damage.
type summaryReader struct {
	rest    []byte
	damaged bool
}

func (r *summaryReader) number() int32 { return int32(r.below(1 << 31)) }

func (r *summaryReader) below(limit int) int {
	n, size := binary.Uvarint(r.rest)
	if r.damaged || size <= 0 || n >= uint64(limit) {
		r.damaged = true
		return 0
	}
	r.rest = r.rest[size:]
	return int(n)
}

func (r *summaryReader) text() string {
	length := r.below(len(r.rest))
	if length > len(r.rest) {
		r.damaged = true
		return ""
	}
	text := string(r.rest[:length])
	r.rest = r.rest[length:]
	return text
}

func (r *summaryReader) witness() witness { return witness{r.text(), r.text()} }
