package plan

import (
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func TestAnInputIsNamedAfterItsFirstPath(t *testing.T) {
	for paths, want := range map[string]string{
		"":                       "input",
		"-":                      "stdin",
		"/data/orders.csv":       "orders.csv",
		"s3://bucket/logs/":      "logs",
		"/data/logs/*.gz":        "logs/*.gz",
		"*.gz":                   "*.gz",
		"in/a.log in/b.log more": "a.log and 2 more",
	} {
		testkit.Equal(t, nameOfPaths(strings.Fields(paths)), want)
	}
}
