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

// A clusterCollector counts jobs and workers at each scrape. Only the leader reports them, so that a sum over all
// coordinators is right.
type clusterCollector struct {
	service modelconnect.CoordinatorServiceHandler
	leads   func() bool
}

// Describe describes nothing, as Prometheus allows for a collector whose metrics come and go.
func (clusterCollector) Describe(chan<- *prometheus.Desc) {}

// Collect leaves out what it cannot learn, since a 0 would mislead.
func (c clusterCollector) Collect(out chan<- prometheus.Metric) {
	if !c.leads() {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), collectTimeout)
	defer cancel()
	c.countJobs(ctx, out)
	c.countCluster(ctx, out)
}

func constGauge(name, help string, labels prometheus.Labels, value int) prometheus.Metric {
	return prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, labels), prometheus.GaugeValue, float64(value))
}

func (c clusterCollector) countJobs(ctx context.Context, out chan<- prometheus.Metric) {
	states := map[model.State]int{}
	var waiting, tasks int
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
		out <- constGauge("sheaf_jobs", "Jobs that the cluster remembers.", prometheus.Labels{"state": state.Label()}, states[state])
	}
	out <- constGauge("sheaf_jobs_waiting", "Running jobs that no worker can take.", nil, waiting)
	out <- constGauge("sheaf_tasks_remaining", "Tasks of running jobs that are not done.", nil, tasks)
}

func (c clusterCollector) countCluster(ctx context.Context, out chan<- prometheus.Metric) {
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
		slots += int(w.Worker.Slots)
		busy += int(w.Running)
	}
	const help = "Coordinators, by whether they answer the leader and follow it."
	out <- constGauge("sheaf_coordinators", help, prometheus.Labels{"state": "up"}, up)
	out <- constGauge("sheaf_coordinators", help, prometheus.Labels{"state": "down"}, len(status.Coordinators)-up)
	out <- constGauge("sheaf_workers", "Workers that have joined.", nil, len(status.Workers))
	out <- constGauge("sheaf_slots", "The slots of all workers.", nil, slots)
	out <- constGauge("sheaf_slots_busy", "Slots that run an attempt.", nil, busy)
}
