package display

import (
	"fmt"

	"github.com/dustin/go-humanize/english"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// results says what a job with named or partitioned results has written.
func (p *Printer) results(status *model.Status, output string) string {
	var made []string
	others := &model.StagedFiles{Count: status.Files.GetCount(), Bytes: status.Files.GetBytes()}
	for _, result := range status.Results {
		unit, place := "line", p.relative(output)
		if result.Format != "" {
			unit = "row"
		}
		if result.Name != "" {
			place += "/" + result.Name
		}
		if result.Partitioned {
			others.Count -= result.Parts
			others.Bytes -= result.Bytes
		}
		made = append(made, fmt.Sprintf("%s (%s, %s) to %s", Count(result.Records, unit), size(result.Bytes), Count(result.Parts, "part"), place))
	}
	if others.Count > 0 {
		made = append(made, countFiles(others))
	}
	return english.WordSeries(made, "and")
}
