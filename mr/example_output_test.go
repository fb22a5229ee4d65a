package mr_test

import (
	"context"
	"fmt"
	"iter"
	"os"
	"path/filepath"

	"github.com/sheaf-mr/sheaf/mr"
	"github.com/sheaf-mr/sheaf/mr/mrtest"
)

// A reducer writes a file for each key, and each map task a note of its own.
func ExampleTask_OutputDir() {
	write := func(t *mr.Task, name string, content []byte) error {
		dir, err := t.OutputDir()
		if err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(dir, name), content, 0o666)
	}
	job := oneStep(mr.Step{
		Map: cutAtSpace,
		Reduce: func(t *mr.Task, key []byte, values iter.Seq[[]byte]) error {
			var letters []byte
			for value := range values {
				letters = append(letters, value...)
			}
			return write(t, fmt.Sprintf("%x.txt", key), letters) // A key may hold any bytes, even a slash.
		},
		Flush: func(t *mr.Task) error { return write(t, t.RunName()+".log", []byte("done")) },
	})
	result, err := mrtest.Run(context.Background(), job, mrtest.Config{Input: lines("a x\nb y\na z\n")})
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(result.Files)
	// Output: map[61.txt:xz 62.txt:y map-00000.log:done reduce-00000.log:done]
}
