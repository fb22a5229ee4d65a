package slurm

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

const (
	// startTimeout is long, since Slurm may have to wait for a node's prolog.
	startTimeout = 5 * time.Minute
	// stopTimeout is how long a worker has to leave before srun is killed, which makes Slurm kill the step.
	stopTimeout = 5 * time.Second
	// linesKept is how many of srun's last lines explain its end.
	linesKept = 4
)

// srunArgs asks for all of the allocation's share of a node. A step that names no CPUs gets them all.
func (s *steps) srunArgs(node Node) []string {
	// Of the ways to ask for GPUs, only --gpus works however the allocation asked for them.
	gpus := fmt.Sprint("--gpus=", node.Offers.Gpus)
	if node.Offers.Gpus == 0 {
		gpus = "--gres=none"
	}
	return []string{
		"--jobid=" + s.allocation.ID.Job, "--job-name=sheaf", "--nodelist=" + node.Name, "--nodes=1", "--ntasks=1",
		"--overlap", "--mem=0", gpus, "--mpi=none", "--export=ALL", s.Self, WorkerCommand,
	}
}

// srun runs one worker, and returns why it ended. It calls joined when the worker has joined, and stops the worker if
// that returns false.
//
// The worker's key goes to its stdin, and so is in no argument, variable or file. The worker leaves when its stdin ends,
// which also happens if this process is killed.
func (s *steps) srun(ctx context.Context, node Node, joined func(joinReport) bool) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	cmd := exec.CommandContext(ctx, "srun", s.srunArgs(node)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // Ctrl-C is for this process, which then stops the workers.
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	cmd.Cancel = stdin.Close
	cmd.WaitDelay = stopTimeout
	output, printed := io.Pipe()
	cmd.Stdout, cmd.Stderr = printed, printed
	if err := cmd.Start(); err != nil {
		return err
	}
	tooSlow := time.AfterFunc(startTimeout, func() { stop(fmt.Errorf("it has not joined within %v", startTimeout)) })
	defer tooSlow.Stop()
	// If srun has ended and cannot be written to, its output says why.
	_ = json.NewEncoder(stdin).Encode(orders{Key: s.key, Node: node.Name, Offers: node.Offers.Text(), State: s.Hold.dir})
	go func() { printed.CloseWithError(cmd.Wait()) }()

	var last []string
	for lines := bufio.NewReader(output); err == nil; {
		var line string
		line, err = lines.ReadString('\n')
		line = strings.TrimSpace(line)
		if report, is := parseJoinReport(line); is {
			tooSlow.Stop()
			if !joined(report) {
				stop(nil)
			}
		} else if line != "" {
			s.Logger.Info(line, "node", node.Name)
			last = append(last[max(len(last)-linesKept+1, 0):], fmt.Sprintf("\n  %.300s", line))
		}
	}
	switch {
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case errors.Is(err, io.EOF):
		err = errors.New("srun has ended")
	}
	return fmt.Errorf("%w%s", err, strings.Join(last, ""))
}
