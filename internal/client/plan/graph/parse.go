package graph

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// This file reads the lists in which users name columns. In any of them a name may be in double quotes, inside which
// a quote is doubled and nothing else is special.

// cutOutside is strings.Cut for a separator that is not in quotes or, if nested is set, in parentheses.
func cutOutside(text string, separator byte, nested bool) (before, after string, found bool) {
	quoted, depth := false, 0
	for i := range len(text) {
		switch c := text[i]; {
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '(' && nested:
			depth++
		case c == ')' && nested:
			depth--
		case c == separator && depth <= 0:
			return text[:i], text[i+1:], true
		}
	}
	return text, "", false
}

// entries splits a list at its commas. An empty list has none.
func entries(flag, list string, nested bool) (all []string, _ error) {
	if strings.Count(list, `"`)%2 == 1 {
		return nil, fmt.Errorf(`%s %s: a quote is not closed; write a name that holds one as "5"" disk"`, flag, list)
	}
	for rest, more := list, list != ""; more; {
		var entry string
		entry, rest, more = cutOutside(rest, ',', nested)
		if entry = strings.TrimSpace(entry); entry == "" {
			return nil, fmt.Errorf("%s %q has an empty entry", flag, list)
		}
		all = append(all, entry)
	}
	return all, nil
}

func parseName(flag, text string) (Name, error) {
	text = strings.TrimSpace(text)
	if len(text) > 1 && text[0] == '"' && text[len(text)-1] == '"' {
		text = strings.ReplaceAll(text[1:len(text)-1], `""`, `"`)
	}
	if text == "" {
		return Name{}, fmt.Errorf("%s names a column with no name", flag)
	}
	return Name{Text: text, Flag: flag}, nil
}

// ParseNames reads a list such as a,b.c.
func ParseNames(flag, list string) ([]Name, error) {
	all, err := entries(flag, list, false)
	if err != nil {
		return nil, err
	}
	var names []Name
	seen := map[string]bool{}
	for _, entry := range all {
		name, err := parseName(flag, entry)
		if err != nil {
			return nil, err
		}
		if seen[name.Text] {
			return nil, fmt.Errorf("%s names the column %q twice", flag, name.Text)
		}
		seen[name.Text] = true
		names = append(names, name)
	}
	return names, nil
}

// ParsePairs reads a list such as day,customer=id.
func ParsePairs(flag, list string) ([]Pair, error) {
	all, err := entries(flag, list, false)
	if err != nil {
		return nil, err
	}
	pairs := make([]Pair, len(all))
	for i, entry := range all {
		left, right, differ := cutOutside(entry, '=', false)
		if !differ {
			right = left
		}
		if pairs[i].Left, err = parseName(flag, left); err != nil {
			return nil, err
		}
		if pairs[i].Right, err = parseName(flag, right); err != nil {
			return nil, err
		}
	}
	return pairs, nil
}

var (
	numberedKey = regexp.MustCompile(`^([0-9]+)(n|r|nr|rn)?$`)
	namedKey    = regexp.MustCompile(`(?s)^(.+):(n|r|nr|rn)$`)
)

// A Key is an entry of a list such as region,amount:nr,2n. What it means may depend on the columns that there are.
type Key struct {
	SortKey
	// Numbered says that the entry has the form of a field's number.
	Numbered bool
	// whole is the entry, unless it has quotes.
	whole string
	// named says that it is never a number.
	named bool
}

// ParseNamedKey reads one key such as amount:nr, in which neither a comma nor a number is special.
func ParseNamedKey(name Name) Key {
	key := Key{SortKey: SortKey{Name: name}, whole: name.Text, named: true}
	if match := namedKey.FindStringSubmatch(name.Text); match != nil {
		key.Text, key.Numeric, key.Reverse = match[1], strings.Contains(match[2], "n"), strings.Contains(match[2], "r")
	}
	return key
}

// ParseKeys reads a list of keys.
func ParseKeys(flag, list string) ([]Key, error) {
	all, err := entries(flag, list, false)
	if err != nil {
		return nil, err
	}
	keys := make([]Key, len(all))
	for i, entry := range all {
		key := &keys[i]
		if !strings.HasPrefix(entry, `"`) {
			key.whole = entry
		}
		name, options := entry, ""
		if match := numberedKey.FindStringSubmatch(entry); match != nil {
			name, options, key.Numbered = match[1], match[2], true
		} else if match := namedKey.FindStringSubmatch(entry); match != nil {
			name, options = match[1], match[2]
		}
		key.Numeric, key.Reverse = strings.Contains(options, "n"), strings.Contains(options, "r")
		if key.Name, err = parseName(flag, name); err != nil {
			return nil, err
		}
	}
	return keys, nil
}

// SortKeys says which of the result's columns some keys mean. A column's own name comes before any other reading.
func (r Result) SortKeys(keys []Key) ([]SortKey, error) {
	var resolved []SortKey
	for _, key := range keys {
		sortKey := key.SortKey
		number, err := strconv.Atoi(key.Text)
		switch {
		case key.whole != "" && r.index(key.whole) >= 0:
			sortKey = SortKey{Name: Name{Text: key.whole, Flag: key.Flag, Position: key.Position}}
		case r.index(key.Text) >= 0, key.named:
		case err != nil && !key.Numbered, key.whole == "":
		case !r.complete:
			return nil, fmt.Errorf("%s %s: the columns are not known before they are read, so they have no numbers: "+
				"list them with --columns, or name the column, in double quotes if its name is a number",
				key.Flag, key.whole)
		case err != nil || number < 1 || number > len(r.list):
			return nil, fmt.Errorf("%s %s: there is no such column: they count from 1, and are %s", key.Flag, key.whole, row.ListNames(r.Names()))
		default:
			sortKey.Text = r.list[number-1].name
		}
		resolved = append(resolved, sortKey)
	}
	return resolved, nil
}

var functions = map[string]model.Aggregate_Function{
	"count": model.Aggregate_FUNCTION_COUNT, "sum": model.Aggregate_FUNCTION_SUM,
	"min": model.Aggregate_FUNCTION_MIN, "max": model.Aggregate_FUNCTION_MAX,
	"mean": model.Aggregate_FUNCTION_MEAN, "avg": model.Aggregate_FUNCTION_MEAN,
}

// ParseAggregates reads a list such as count,revenue=sum(amount).
func ParseAggregates(flag, list string) ([]Aggregate, error) {
	all, err := entries(flag, list, true)
	if err != nil {
		return nil, err
	}
	aggregates := make([]Aggregate, len(all))
	for i, entry := range all {
		if aggregates[i], err = parseAggregate(flag, entry); err != nil {
			return nil, fmt.Errorf("%s %q: %w", flag, entry, err)
		}
	}
	return aggregates, nil
}

func parseAggregate(flag, entry string) (a Aggregate, err error) {
	if as, call, named := cutOutside(entry, '=', true); named {
		name, err := parseName(flag, as)
		if err != nil {
			return a, errors.New("there is no name before the =")
		}
		a.As, entry = name.Text, call
	}
	function, argument, called := strings.Cut(entry, "(")
	function = strings.ToLower(strings.TrimSpace(function))
	argument, closed := strings.CutSuffix(argument, ")")
	argument = strings.TrimSpace(argument)
	a.Function = functions[function]
	switch {
	case function == "first":
		return a, errors.New("first keeps each key's whole first row, so it stands alone")
	case a.Function == model.Aggregate_FUNCTION_UNSPECIFIED || called && !closed:
		return a, errors.New("use count, count(COLUMN), sum(COLUMN), min(COLUMN), max(COLUMN) or mean(COLUMN), or first alone")
	case a.Function == model.Aggregate_FUNCTION_COUNT && (argument == "" || argument == "*"):
		return a, nil
	case argument == "":
		return a, fmt.Errorf("on rows it needs a column, as in %s(amount)", function)
	}
	a.Of, err = parseName(flag, argument)
	return a, err
}
