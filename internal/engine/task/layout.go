package task

import (
	"cmp"
	"errors"

	"github.com/sheaf-mr/sheaf/internal/engine/fields"
	"github.com/sheaf-mr/sheaf/internal/engine/fold"
	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// Order says how a map's output is sorted and grouped. The zero Order goes by the emitted key.
type Order struct {
	// Secondary appends the bytes by which a key's values are sorted.
	Secondary func(dst, key, value []byte) []byte

	fields *fields.Order
	// keyIsPrefix says that the key is the first field or the whole line, so that it is stored as it was written.
	keyIsPrefix bool
	// wholeLine says that the key is field 0.
	wholeLine bool
}

// ByFields takes each emitted pair as a line, and orders the lines as --key and --then-by say.
func ByFields(key, thenBy string, op fold.Op) (Order, error) {
	parsed, err := fields.Parse(key, thenBy)
	if err != nil {
		return Order{}, err
	}
	if thenBy != "" && op.Numeric() {
		return Order{}, errors.New("--then-by cannot change a count, sum, min or max: leave it out")
	}
	key = cmp.Or(key, "1")
	return Order{fields: parsed, keyIsPrefix: thenBy == "" && (key == "0" || key == "1"), wholeLine: key == "0"}, nil
}

// InOneGroup is ByFields for lines that have no key.
func InOneGroup(thenBy string) (Order, error) {
	parsed, err := fields.ParseWithoutKey(thenBy)
	return Order{fields: parsed}, err
}

// A layout turns pairs into records whose bytewise order is the wanted one, and back. What a method returns lasts
// until that method is called again.
type layout interface {
	pack(key, value []byte) (k, v []byte, err error)
	// group is the prefix of k that decides its partition and its call of Reduce.
	group(k []byte) []byte
	appendKey(dst, k, v []byte) []byte
	value(k, v []byte) []byte
	appendLine(dst, k, v []byte) []byte
}

// layout returns a new layout, with buffers of its own.
func (a *Attempt) layout() layout {
	w := &a.work
	switch o := w.Order; {
	case a.Step().Grouping != nil:
		return a.newRowLayout()
	case o.fields != nil && w.Fold.Numeric():
		return &numberLines{lines: newLines(o.fields), keyIsPrefix: o.keyIsPrefix, needsNumber: w.Fold != fold.Count}
	case o.fields != nil:
		return new(newLines(o.fields))
	case o.Secondary != nil:
		return &secondary{order: o.Secondary}
	}
	return pairs{}
}

// pairs stores keys and values as they are.
type pairs struct{}

func (pairs) pack(key, value []byte) (k, v []byte, err error) { return key, value, nil }
func (pairs) group(k []byte) []byte                           { return k }
func (pairs) appendKey(dst, k, _ []byte) []byte               { return append(dst, k...) }
func (pairs) value(_, v []byte) []byte                        { return v }
func (pairs) appendLine(dst, k, v []byte) []byte              { return format.AppendPair(dst, k, v) }

// secondary follows each key with the bytes that order its values.
type secondary struct {
	order   func(dst, key, value []byte) []byte
	rank, k []byte
}

func (s *secondary) pack(key, value []byte) (k, v []byte, err error) {
	// Copied, in case order returns a part of value, which the next call would then overwrite.
	s.rank = append(s.rank[:0], s.order(s.rank[:0], key, value)...)
	s.k = fields.AppendPair(s.k[:0], key, s.rank)
	return s.k, value, nil
}
func (*secondary) group(k []byte) []byte             { return fields.PairGroup(k) }
func (*secondary) appendKey(dst, k, _ []byte) []byte { return fields.SplitPair(dst, k) }
func (*secondary) value(_, v []byte) []byte          { return v }
func (s *secondary) appendLine(dst, k, v []byte) []byte {
	return format.AppendPair(s.appendKey(dst, k, v), nil, v)
}

// lines stores whole lines under a key made from their fields.
type lines struct {
	order               *fields.Order
	check               fieldCheck
	joined, k, restored []byte
}

func newLines(order *fields.Order) lines {
	return lines{order: order, check: fieldCheck{needed: order.LastField()}}
}

func (l *lines) checkedFields() *model.FieldCheck { return l.check.result(l.order) }

func (l *lines) join(key, value []byte) []byte {
	if len(value) == 0 {
		return key
	}
	l.joined = format.AppendPair(l.joined[:0], key, value)
	return l.joined
}

func (l *lines) pack(key, value []byte) (k, v []byte, err error) {
	line := l.join(key, value)
	l.check.observe(line)
	return l.order.Split(&l.k, line)
}
func (l *lines) group(k []byte) []byte              { return l.order.Group(k) }
func (l *lines) appendKey(dst, k, v []byte) []byte  { return l.order.AppendKeyText(dst, k, v) }
func (l *lines) appendLine(dst, k, v []byte) []byte { return l.order.AppendLine(dst, k, v) }
func (l *lines) value(k, v []byte) []byte {
	l.restored = l.order.AppendLine(l.restored[:0], k, v)
	return l.order.Rest(l.restored)
}

// numberLines stores only the number that follows a line's key, so that it can be folded. Since the line is gone,
// the key's text travels behind the sort key.
type numberLines struct {
	lines
	keyIsPrefix, needsNumber bool
	text, paired             []byte
}

func (n *numberLines) pack(key, value []byte) (k, v []byte, err error) {
	line := n.join(key, value)
	rest := n.order.Rest(line)
	if len(rest) == 0 && n.needsNumber {
		if err := n.order.CheckRest(line); err != nil {
			return nil, nil, err
		}
	}
	n.check.observe(line)
	if k, v, err = n.order.Split(&n.k, line); err != nil {
		return nil, nil, err
	}
	if !n.keyIsPrefix {
		n.text = n.order.AppendKeyText(n.text[:0], k, v)
		n.paired = fields.AppendPair(n.paired[:0], k, n.text)
		k = n.paired
	}
	return k, rest, nil
}

func (n *numberLines) group(k []byte) []byte {
	if n.keyIsPrefix {
		return k
	}
	return fields.PairGroup(k)
}

func (n *numberLines) appendKey(dst, k, _ []byte) []byte {
	if n.keyIsPrefix {
		return append(dst, k...)
	}
	return append(dst, k[len(fields.PairGroup(k)):]...)
}
func (*numberLines) value(_, v []byte) []byte { return v }
func (n *numberLines) appendLine(dst, k, v []byte) []byte {
	return format.AppendPair(n.appendKey(dst, k, v), nil, v)
}
