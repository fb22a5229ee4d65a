package types

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// whyNoTypeFits names the values of one family that no type holds together.
func (f *field) whyNoTypeFits() error {
	w := &f.witnesses
	switch {
	case f.family != numbers:
		return f.conflict("a time in nanoseconds", w[neededScale], "one outside the years 1677 to 2262", w[exceedsNanoseconds])
	case f.has(exceedsDecimal):
		return f.conflict("a number that no float holds", w[exceedsFloat64], "a number that no decimal holds", w[exceedsDecimal])
	}
	whole := fmt.Sprintf("a number with %d digits before the point", f.levels[wholeDigits])
	fraction := fmt.Sprintf("a number with %d digits after the point", f.levels[neededScale])
	switch {
	case f.levels[wholeDigits] > MaxPrecision:
		return f.conflictWithFloat(whole, w[wholeDigits])
	case f.levels[neededScale] > MaxPrecision:
		return f.conflictWithFloat(fraction, w[neededScale])
	}
	return f.conflict(whole, w[wholeDigits], fraction, w[neededScale])
}

// conflictWithFloat is the error for a number that is too long for any decimal.
func (f *field) conflictWithFloat(what string, long witness) error {
	if !f.has(exceedsFloat64) {
		return f.conflict(what, long, what, long)
	}
	return f.conflict(what, long, "a number that no float holds", f.witnesses[exceedsFloat64])
}

// conflict is the error for two values that no type holds, or for one if they are the same.
func (f *field) conflict(whatA string, a witness, whatB string, b witness) error {
	if a == b {
		return fmt.Errorf("%s has %s, and no type holds it: %s at %s. To keep it as text, add --types %s",
			f.describe(), whatA, a.value, a.place, f.asText())
	}
	return fmt.Errorf("%s has both %s and %s, and no type holds both: %s at %s, and %s at %s. To keep them as text, add --types %s",
		f.describe(), whatA, whatB, a.value, a.place, b.value, b.place, f.asText())
}

// checkWidth blames the struct with the most fields, which is likely an object that is used as a dictionary.
func (l *Learner) checkWidth() error {
	if l.leaves <= row.MaxColumns {
		return nil
	}
	widest := l.root.widest()
	if widest == &l.root {
		return fmt.Errorf("the rows have more than %d columns among them, counting nested fields: choose some with --columns", row.MaxColumns)
	}
	return fmt.Errorf("the rows have more than %d columns, counting nested fields, and %s has %d different keys. To keep it as JSON, add --types %s",
		row.MaxColumns, widest.describe(), len(widest.children), widest.asText())
}

func (f *field) widest() *field {
	widest := f
	for _, child := range f.children {
		if other := child.widest(); len(other.children) > len(widest.children) {
			widest = other
		}
	}
	return widest
}

// lineage returns the fields from a column down to f.
func (f *field) lineage() []*field {
	if f.parent == nil {
		return nil
	}
	return append(f.parent.lineage(), f)
}

// describe names f in a message. The elements of a list a are a[].
func (f *field) describe() string {
	if f.depth == 1 {
		return fmt.Sprintf("column %q", f.name)
	}
	var path strings.Builder
	for i, part := range f.lineage() {
		switch {
		case part.role == listElement:
			path.WriteString("[]")
		case i > 0:
			path.WriteString("." + part.name)
		default:
			path.WriteString(part.name)
		}
	}
	return fmt.Sprintf("field %q", path.String())
}

// asText returns the value of --types that turns f into text, quoted for a shell if need be. If --types cannot name f, it
// names the nearest field that holds f.
func (f *field) asText() string {
	var names []string
	t := &model.Type{Kind: kindText}
	for i, part := range f.lineage() {
		if part.role == listElement {
			t = listOf(t)
			continue
		}
		t = &model.Type{Kind: kindText}
		if i > 0 && (part.role != member || part.name == "" || strings.ContainsFunc(part.name, cannotBeTyped)) {
			break
		}
		names = append(names, part.name)
	}
	flag := strings.Map(printable, strings.Join(names, ".")) + "=" + String(t)
	if strings.ContainsAny(flag, " !\"#$&'()*;<>?[\\]^`{|}~") {
		return "'" + strings.ReplaceAll(flag, "'", `'\''`) + "'"
	}
	return flag
}

func cannotBeTyped(r rune) bool { return r == ',' || !unicode.IsPrint(r) }

func printable(r rune) rune {
	if unicode.IsPrint(r) {
		return r
	}
	return '?'
}
