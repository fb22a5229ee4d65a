package host

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/hashicorp/go-hclog"

	"github.com/sheaf-mr/sheaf/internal/compat/lab"
)

// Sequential runs a whole job in memory. It is what workers are checked against, so it shares none of their data path.
func Sequential(args []string, _ hclog.Logger) error {
	if len(args) < 2 {
		return fmt.Errorf("%w: mrsequential PLUGIN.so FILE [FILE...]", lab.ErrUsage)
	}
	app, err := load(args[0])
	if err != nil {
		return err
	}
	values := map[string][]string{}
	for _, name := range args[1:] {
		contents, err := os.ReadFile(name)
		if err != nil {
			return err
		}
		app.mapFile(name, contents, func(key, value string) { values[key] = append(values[key], value) })
	}
	var output bytes.Buffer
	for _, key := range slices.Sorted(maps.Keys(values)) {
		fmt.Fprintln(&output, app.line(key, values[key]))
	}
	return os.WriteFile(lab.OutputName(0), output.Bytes(), 0o666)
}
