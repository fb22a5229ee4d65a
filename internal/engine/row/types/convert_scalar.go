package types

import (
	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// ConvertScalar converts one value as a Converter would, to a type that is not nested. The result may borrow v.
func ConvertScalar(v row.Value, t *model.Type) (row.Value, error) {
	var c Converter
	return c.convertScalar(v, t, &conversion{})
}
