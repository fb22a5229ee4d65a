package task

import (
	"math/big"

	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// A columnCheck gathers what model.Spec.CheckResults needs to know about the rows of one map.
type columnCheck struct {
	sought, found big.Int
	example       string
}

func (c *columnCheck) add(searches ...*format.ColumnSearch) {
	for _, search := range searches {
		c.addOne(search)
	}
}

func (c *columnCheck) addOne(search *format.ColumnSearch) {
	missing, example := search.Missing()
	if example == nil {
		return
	}
	lacks := map[string]bool{}
	for _, name := range missing {
		lacks[name] = true
	}
	for name, index := range search.Required {
		c.sought.SetBit(&c.sought, int(index), 1)
		if !lacks[name] {
			c.found.SetBit(&c.found, int(index), 1)
		}
	}
	if len(missing) > 0 && c.example == "" {
		c.example = row.ListNames(example.Names)
	}
}

func (c *columnCheck) result() *model.ColumnCheck {
	switch {
	case c.sought.Sign() == 0:
		return nil
	case c.sought.Cmp(&c.found) == 0:
		c.example = ""
	}
	return &model.ColumnCheck{Sought: c.sought.Bytes(), Found: c.found.Bytes(), Example: c.example}
}
