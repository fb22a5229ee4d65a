package task

import (
	"bytes"
	"fmt"
	"strconv"

	"github.com/sheaf-mr/sheaf/internal/engine/fields"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// longestExample is small because the result of every map is stored.
const longestExample = 60

// A fieldCheck gathers what model.Spec.CheckResults needs to know about one map's lines. It stops looking at the first line
// that has every field.
type fieldCheck struct {
	// needed is the highest field of the order, and most is how many fields the widest line had.
	needed, most int
	// example is the start of such a line.
	example []byte
}

func (c *fieldCheck) observe(line []byte) {
	if c.most < c.needed {
		c.measure(line)
	}
}

func (c *fieldCheck) measure(line []byte) {
	count := bytes.Count(line, []byte{'\t'}) + 1
	if count > c.most || len(c.example) == 0 {
		c.most = count
		c.example = append(c.example[:0], line[:min(len(line), longestExample+1)]...)
	}
}

// result is nil if there were no lines, or if any line would do.
func (c *fieldCheck) result(order *fields.Order) *model.FieldCheck {
	switch {
	case c.most == 0 || c.needed <= 1:
		return nil
	case c.most >= c.needed:
		return &model.FieldCheck{}
	}
	missing, flag := order.FieldAfter(c.most)
	line := strconv.Quote(string(c.example))
	if len(c.example) > longestExample {
		line = fmt.Sprintf("%q…", c.example[:longestExample])
	}
	return &model.FieldCheck{Missing: int64(missing), Flag: flag, Line: line}
}
