package worker

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/sheaf-mr/sheaf/internal/child"
	"github.com/sheaf-mr/sheaf/internal/system/proctree"
)

// A process is a child in the pool.
type process struct {
	*child.Process
	job     *jobCache
	program programID
	// home holds the child's spills and its attempts' directories, and is removed when the child ends.
	home      string
	workDir   workDir
	outputDir workDir
	idleSince time.Time

	gpus   []string
	tree   *proctree.Tree
	memory memoryHistory
}

func (p *process) start(argv func() ([]string, error), env []string) error {
	args, err := argv()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(p.job.dir, 0o700); err != nil {
		return err
	}
	if p.home, err = os.MkdirTemp(p.job.dir, "child-"); err != nil {
		return err
	}
	// Whatever a child with needs starts may hold its memory or GPUs, so even a daemon must be found.
	var mark proctree.Mark
	if !p.program.needs.IsZero() {
		mark = proctree.NewMark()
		env = append(env, string(mark))
	}
	p.Process = p.job.config.Spares.take(args, env)
	if p.Process == nil {
		p.Process, err = startChild(args, env, p.home)
	}
	if err != nil {
		os.Remove(p.home)
		return fmt.Errorf("cannot start the job's process: %w", err)
	}
	p.tree = proctree.New(p.ID(), mark)
	proctree.KillFirst(p.ID())
	return nil
}

// ownPath is the path from which this worker was started. An upgrade may since have replaced or removed that file.
var ownPath, _ = os.Executable()

// startChild starts argv. If that names this worker's own executable, then on Linux it starts /proc/self/exe, so that
// the child has the worker's version even after an upgrade. It does so through a link in dir, since ps and top name a
// process after the path that started it.
func startChild(argv, env []string, dir string) (*child.Process, error) {
	if runtime.GOOS != "linux" || argv[0] != ownPath {
		return child.Start(argv, env...)
	}
	link := filepath.Join(dir, filepath.Base(ownPath))
	if err := os.Symlink("/proc/self/exe", link); err != nil {
		return nil, err
	}
	defer os.Remove(link)
	return child.Start(append([]string{link}, argv[1:]...), env...)
}

func (p *process) close() {
	p.tree.End()
	p.Close()
	_ = removeTree(p.home) // Removing the job's directory tries again, and reports a failure.
}
