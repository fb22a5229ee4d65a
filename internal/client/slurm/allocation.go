// Package slurm makes a cluster of a Slurm allocation, for one job. The job is still one of package local: its store and
// its coordinator are in the process of `sheaf run`, and its map output lies beside its output, so the next allocation
// resumes it as any machine would. This package replaces only the worker, and says who may open the store.
//
// Start with allocation.go, which finds out what Slurm has given. cluster.go serves the coordinator, steps.go keeps a
// worker running on each node, and worker.go is that worker. hold.go keeps two allocations from running one job.
package slurm

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/model"
)

var (
	// ErrOutside means that this process is in no allocation.
	ErrOutside = errors.New("--slurm runs inside a Slurm allocation, and SLURM_JOB_ID is not set")
	// ErrManyTasks means that srun has started several copies of this process.
	ErrManyTasks = errors.New("srun has started this command once for each task, but --slurm calls srun itself")
)

// An Allocation is the nodes that Slurm has given to this process.
type Allocation struct {
	ID    ID
	Nodes []Node
	// address is that of this node, as Slurm knows it. It is "" on a login node, as under salloc.
	address string
}

// An ID names an allocation. A job that is requeued keeps its number, and counts one more restart.
type ID struct {
	Cluster  string `json:"cluster"`
	Job      string `json:"job"`
	Restarts int    `json:"restarts"`
}

// A Node is an allocation's share of one machine. Its memory is 0 where Slurm does not count that.
type Node struct {
	Name   string
	Offers *model.Resources
}

// Enter returns this process's allocation, and removes the variables that describe it from the environment. So a plan
// cannot depend on them, and srun does not take them for options.
func Enter(ctx context.Context) (*Allocation, error) {
	job := os.Getenv("SLURM_JOB_ID")
	tasks, _ := strconv.Atoi(os.Getenv("SLURM_STEP_NUM_TASKS"))
	switch {
	case job == "":
		return nil, ErrOutside
	case tasks > 1 && os.Getenv("SLURM_PTY_PORT") == "": // Under srun --pty, only the first task has the user's shell.
		return nil, ErrManyTasks
	}
	a, err := describe(ctx, job, os.Getenv("SLURMD_NODENAME"))
	if err != nil {
		return nil, fmt.Errorf("cannot use Slurm job %s: %w", job, err)
	}
	for _, pair := range os.Environ() {
		name, _, _ := strings.Cut(pair, "=")
		if describesAllocation(name) {
			os.Unsetenv(name)
		}
	}
	return a, nil
}

// describesAllocation spares the variables that lead to Slurm, a site's directories, and those that select an array's work.
func describesAllocation(variable string) bool {
	ofSlurm := regexp.MustCompile(`^(SLURM_\w+|SRUN_\w+|(CUDA|ROCR)_VISIBLE_DEVICES|GPU_DEVICE_ORDINAL|ZE_AFFINITY_MASK)$`)
	spared := regexp.MustCompile(`^SLURM_(CONF|CONF_SERVER|JWT|TMPDIR|SUBMIT_DIR|ARRAY_\w+)$`)
	return ofSlurm.MatchString(variable) && !spared.MatchString(variable)
}

// describe asks Slurm, since the variables do not give each node's memory or GPUs.
func describe(ctx context.Context, job, thisNode string) (*Allocation, error) {
	record, err := showJob(ctx, "", job)
	if err != nil {
		return nil, err
	}
	if state := record.field("JobState"); state != "RUNNING" {
		return nil, fmt.Errorf("it is %s", state)
	}
	a := &Allocation{ID: ID{Job: job, Restarts: record.restarts()}}
	if a.ID.Cluster, err = clusterName(ctx); err != nil {
		return nil, err
	}
	shares, err := record.shares()
	if err != nil {
		return nil, err
	}
	for _, share := range shares {
		names, err := scontrol(ctx, "show", "hostnames", share.Name)
		if err != nil {
			return nil, err
		}
		for name := range strings.FieldsSeq(string(names)) {
			a.Nodes = append(a.Nodes, Node{name, share.Offers})
		}
	}
	if thisNode == "" {
		return a, nil
	}
	node, err := scontrol(ctx, "show", "node", thisNode)
	a.address = node.field("NodeAddr")
	return a, err
}

// CheckNeeds refuses a job that has a stage which no node can run.
func (a *Allocation) CheckNeeds(spec *model.Spec) error {
	for i, stage := range spec.Stages {
		needs := spec.NeedsOf(int32(i))
		if labels := needs.GetLabels(); len(labels) > 0 {
			return fmt.Errorf("%s needs %s, and Slurm's nodes offer no labels. Leave that out of the needs, and choose nodes with sbatch's --constraint",
				stage.Name, strings.Join(labels, ","))
		}
		if err := checkStage(stage.Name, needs, a.Nodes); err != nil {
			return fmt.Errorf("Slurm job %s cannot run this job: %w. Ask sbatch for more, with --mem, --cpus-per-task or --gpus-per-node", //nolint:staticcheck // a name
				a.ID.Job, err)
		}
	}
	return nil
}

func checkStage(name string, needs *model.Resources, nodes []Node) error {
	var most *model.Resources
	for _, node := range nodes {
		offers := node.Offers
		if offers.Memory == 0 { // Its worker has yet to say.
			offers = offers.Plus(&model.Resources{Memory: needs.GetMemory()})
		}
		if needs.Fits(offers) {
			return nil
		}
		most = most.Max(node.Offers)
	}
	return fmt.Errorf("%s needs %s, and no node has that (the most of each is %s)", name, needs.Text(), most.Text())
}
