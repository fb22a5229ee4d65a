package display

import (
	"fmt"

	"github.com/dustin/go-humanize/english"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// results says what a job with named or partitioned results has written.
func (p *Printer) results(status *model.Status, output string) string {
	var made []string
	for _, result := range status.Results {
		unit, place := "line", p.relative(output)
		if result.Format != "" {
			unit = "row"
		}
		if result.Name != "" {
			place += "/" + result.Name
		}
		made = append(made, fmt.Sprintf("%s (%s, %s) to %s", Count(result.Records, unit), size(result.Bytes), Count(result.Parts, "part"), place))
	}
	if status.Files.GetCount() > 0 {
		made = append(made, countFiles(status.Files))
	}
	return english.WordSeries(made, "and")
}
