package metrics

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/model/modelconnect"
)

// collectTimeout leaves a scrape time for the other metrics when a leader cannot answer.
const collectTimeout = 3 * time.Second

// A clusterCollector counts jobs and workers at each scrape. Only the leader reports them, so sums over coordinators are right.
type clusterCollector struct {
	service modelconnect.CoordinatorServiceHandler
	leads   func() bool

	jobs, waiting, tasks, members, workers, slots, busy *prometheus.Desc
}

func newClusterCollector(service modelconnect.CoordinatorServiceHandler, leads func() bool) *clusterCollector {
	describe := func(name, help string, labels ...string) *prometheus.Desc {
		return prometheus.NewDesc(name, help, labels, nil)
	}
	return &clusterCollector{
		service: service, leads: leads,
		jobs:    describe("sheaf_jobs", "Jobs that the cluster remembers.", "state"),
		waiting: describe("sheaf_jobs_waiting", "Running jobs that no worker can take."),
		tasks:   describe("sheaf_tasks_remaining", "Tasks of running jobs that are not done."),
		members: describe("sheaf_coordinators", "Coordinators, by whether they answer the leader and follow it.", "state"),
		workers: describe("sheaf_workers", "Workers that have joined."),
		slots:   describe("sheaf_slots", "The slots of all workers."),
		busy:    describe("sheaf_slots_busy", "Slots that run an attempt."),
	}
}

func (c *clusterCollector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{c.jobs, c.waiting, c.tasks, c.members, c.workers, c.slots, c.busy} {
		out <- desc
	}
}

type report func(desc *prometheus.Desc, value int, labels ...string)

// Collect leaves out what it cannot learn, since a 0 would be a lie.
func (c *clusterCollector) Collect(out chan<- prometheus.Metric) {
	if !c.leads() {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), collectTimeout)
	defer cancel()
	gauge := func(desc *prometheus.Desc, value int, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
	}
	c.countJobs(ctx, gauge)
	c.countCluster(ctx, gauge)
}

func (c *clusterCollector) countJobs(ctx context.Context, gauge report) {
	states, waiting, tasks := map[model.State]int{}, 0, 0
	for request := new(model.ListJobsRequest); ; {
		page, err := c.service.ListJobs(ctx, request)
		if err != nil {
			return
		} else if len(page.Jobs) == 0 {
			break
		}
		for _, job := range page.Jobs {
			request = &model.ListJobsRequest{After: job.Id}
			states[job.State]++
			if job.State != model.State_STATE_RUNNING {
				continue
			}
			if job.Waiting != "" {
				waiting++
			}
			for _, stage := range job.Stages {
				tasks += int(stage.Tasks - stage.Done)
			}
		}
	}
	for state := model.State_STATE_RUNNING; state <= model.State_STATE_CANCELLED; state++ {
		gauge(c.jobs, states[state], state.Label())
	}
	gauge(c.waiting, waiting)
	gauge(c.tasks, tasks)
}

func (c *clusterCollector) countCluster(ctx context.Context, gauge report) {
	status, err := c.service.ClusterStatus(ctx, &model.ClusterStatusRequest{})
	if err != nil {
		return
	}
	var up, slots, busy int
	for _, member := range status.Coordinators {
		if member.Ping.GetLeader() != "" {
			up++
		}
	}
	for _, w := range status.Workers {
		slots, busy = slots+int(w.Worker.Slots), busy+int(w.Running)
	}
	gauge(c.members, up, "up")
	gauge(c.members, len(status.Coordinators)-up, "down")
	gauge(c.workers, len(status.Workers))
	gauge(c.slots, slots)
	gauge(c.busy, busy)
}
