package program

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/engine/task"
)

// runOnFile is the map of `sheaf each`. The piece's one record is the path that the command gets as $1.
func (f stepCommand) runOnFile(a *task.Attempt, dirs *workdirs, in *task.Piece, out *task.Output) error {
	return in.Batches(func(record format.Batch) error {
		for path := range record.All() {
			args := func(outputDir string) ([]string, error) {
				target := filepath.Join(outputDir, in.Name())
				if err := os.MkdirAll(filepath.Dir(target), 0o777); err != nil {
					return nil, fmt.Errorf("cannot make the directory of $2: %w", err)
				}
				return []string{string(path), target}, nil
			}
			if err := f.run(a, dirs, out, commandRun{name: in.RunName(), env: inputEnv(in), args: args}); err != nil {
				return err
			}
		}
		return nil
	})
}
