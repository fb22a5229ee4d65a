package inputfile

import (
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func TestPartitionsLieBelowTheInput(t *testing.T) {
	const file = "s3://bucket/top=1/year=2024/plain/=x/day=/a=b.csv"
	for input, want := range map[string]string{
		"s3://bucket":                    "top=1 year=2024 day=",
		"s3://bucket/top=1/":             "year=2024 day=",
		"s3://bucket/top=1/year=20??/**": "year=2024 day=",
		"s3://bucket/top=1/year=2024/**": "day=",
		file:                             "",
	} {
		testkit.Equal(t, strings.Join(partitionsOf(file, input), " "), want)
	}
}
