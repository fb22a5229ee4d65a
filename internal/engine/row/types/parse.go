package types

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/model"
)

const allTypes = "bool, int, int32, float, float32, decimal(P,S), text, bytes, date, time, timestamp and list<T>"

// Parse reads the value of --types, such as "a=int,b=decimal(12,2)". An empty list has no columns.
func Parse(list string) ([]*model.Column, error) {
	var columns []*model.Column
	named := map[string]bool{}
	for rest := list; strings.TrimSpace(rest) != ""; {
		var item string
		item, rest = cutItem(rest)
		equals := strings.LastIndexByte(item, '=')
		name := strings.TrimSpace(item[:max(equals, 0)])
		if name == "" {
			return nil, fmt.Errorf("--types: %q is not NAME=TYPE, as in amount=decimal(12,2)", item)
		}
		if named[name] {
			return nil, fmt.Errorf("--types names %q twice", name)
		}
		named[name] = true
		t, err := ParseType(item[equals+1:])
		if err != nil {
			return nil, fmt.Errorf("--types: column %q: %w", name, err)
		}
		columns = append(columns, &model.Column{Name: name, Type: t})
	}
	return columns, nil
}

// cutItem cuts list at its first comma that is not within the brackets of a type. Those in a name do not count.
func cutItem(list string) (item, rest string) {
	inType, depth := false, 0
	for i, b := range []byte(list) {
		switch {
		case b == '=' && depth > 0: // A bracket was never closed, and this is the next item.
			return list[:i], list[i:]
		case b == '=':
			inType = true
		case b == ',' && depth <= 0:
			return list[:i], list[i+1:]
		case inType && (b == '(' || b == '<'):
			depth++
		case inType && (b == ')' || b == '>'):
			depth--
		}
	}
	return list, ""
}

// ParseType reads one type, in any case and with any blanks.
func ParseType(text string) (*model.Type, error) {
	name, depth := row.Loose(text), 0
	for strings.HasPrefix(name, "list<") && strings.HasSuffix(name, ">") {
		name = name[len("list<") : len(name)-1]
		depth++
	}
	if depth > row.MaxDepth {
		return nil, fmt.Errorf("lists may nest only %d deep", row.MaxDepth)
	}
	t, err := parseScalar(name)
	if err != nil {
		return nil, fmt.Errorf("%q is not a type: %w", strings.TrimSpace(text), err)
	}
	for range depth {
		t = listOf(t)
	}
	return t, nil
}

func parseScalar(name string) (*model.Type, error) {
	switch name {
	case "int":
		return intType(64), nil
	case "int32":
		return intType(32), nil
	case "float":
		return floatType(64), nil
	case "float32":
		return floatType(32), nil
	}
	if arguments, ok := strings.CutPrefix(name, "decimal"); ok {
		return parseDecimal(arguments)
	}
	for kind, plain := range plainNames {
		if name == plain && kind != kindNull {
			return &model.Type{Kind: kind}, nil
		}
	}
	return nil, errors.New("the types are " + allTypes)
}

// parseDecimal reads "(P,S)".
func parseDecimal(arguments string) (*model.Type, error) {
	arguments, opened := strings.CutPrefix(arguments, "(")
	arguments, closed := strings.CutSuffix(arguments, ")")
	first, second, _ := strings.Cut(arguments, ",")
	precision, precisionErr := strconv.Atoi(first)
	scale, scaleErr := strconv.Atoi(second)
	switch {
	case !opened || !closed || precisionErr != nil || scaleErr != nil:
		return nil, errors.New("write decimal(P,S), for P digits of which S come after the point")
	case precision < 1 || precision > MaxPrecision:
		return nil, fmt.Errorf("a decimal has from 1 to %d digits", MaxPrecision)
	case scale < 0 || scale > precision:
		return nil, fmt.Errorf("from 0 to %d of its digits may come after the point", precision)
	}
	return decimalType(int32(precision-scale), int32(scale)), nil
}
