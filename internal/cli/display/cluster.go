package display

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// NextSteps says what to do with the files of a new cluster.
func (p *Printer) NextSteps(dir string, members []*model.Member) {
	path := func(name string) string { return p.Argument(filepath.Join(dir, name+".yaml")) }
	p.Linef("Wrote the files of a cluster of %s to %s. Each holds a private key.", Count(int64(len(members)), "coordinator"), dir)
	step := func(name, where, command, more string) {
		p.Linef("")
		p.Linef("Copy %s to %s, and run:", path(name), where)
		p.Linef("  sheaf %s --cluster %s%s", command, path(name), more)
	}
	for _, member := range members {
		host, _, _ := net.SplitHostPort(member.Address)
		step(member.Name, host, "coordinator", " --data-dir "+p.Argument("data/"+member.Name))
	}
	step("worker", "each worker", "worker", "")
	step("client", "whoever may run jobs, and so any code, on the workers", "cluster status", "")
	p.Linef("")
	p.Linef("Keep %s and %s to yourself.", path("admin"), path("authority"))
	if len(members) > 1 {
		p.Linef("The cluster begins once all of its coordinators are up.")
	}
	p.Linef("All must reach the coordinators' ports; coordinators also use the next port up.")
	p.Linef("Workers and clients must see a job's input and output at the same paths.")
}

// CoordinatorProblem says why a coordinator is not healthy, or is "" if it is.
func CoordinatorProblem(c *model.CoordinatorStatus) string {
	switch {
	case c.Problem != "":
		return c.Problem
	case c.Ping.GetLeader() == "":
		return "it is up, but follows no leader"
	case c.Member.Joining:
		return "it has been added, and is catching up"
	}
	return c.Ping.Problem
}

// CoordinatorState is a coordinator's part in the cluster, in a few words.
func CoordinatorState(status *model.ClusterStatusResponse, c *model.CoordinatorStatus) string {
	switch {
	case c.Ping == nil:
		return "unreachable"
	case c.Ping.Problem != "":
		return cmp.Or(c.Ping.Condition, "store full")
	case c.Member.Name == status.Leader:
		return "leader"
	case c.Member.Joining:
		return "joining"
	case status.Leader == "" && !hasQuorum(status.Coordinators):
		return "up, no quorum"
	case status.Leader == "" || c.Ping.Leader == "":
		return "up, no leader"
	}
	return "follower"
}

func hasQuorum(coordinators []*model.CoordinatorStatus) bool {
	up := 0
	for _, c := range coordinators {
		if c.Ping != nil {
			up++
		}
	}
	return 2*up > len(coordinators)
}

// Cluster writes a line for each coordinator and, if there is a leader to know them, each worker.
func (p *Printer) Cluster(status *model.ClusterStatusResponse) {
	t := p.table()
	t.row("COORDINATOR", "ADDRESS", "STATE", "STORE", "VERSION")
	for _, c := range status.Coordinators {
		space := "-"
		if c.Ping.GetStoreQuota() > 0 {
			space = size(c.Ping.StoreBytes) + " of " + size(c.Ping.StoreQuota)
		}
		t.row(c.Member.Name, c.Member.Address, CoordinatorState(status, c), space, cmp.Or(c.Ping.GetVersion(), "-"))
	}
	t.flush()
	for _, c := range status.Coordinators {
		if c.Problem != "" {
			p.block(c.Member.Name+": ", c.Problem)
		} else if c.Ping.GetCondition() != "" {
			p.block(c.Member.Name+": ", c.Ping.Problem)
		}
	}
	if status.Leader != "" {
		p.Linef("")
		p.workers(status.Workers)
		p.deadWorkers(status.DeadWorkers)
	}
}

func (p *Printer) deadWorkers(workers []*model.DeadWorker) {
	if len(workers) == 0 {
		return
	}
	p.Linef("")
	t := p.table()
	t.row("DEAD WORKER", "SINCE", "SLOTS", "OFFERS")
	for _, w := range workers {
		since := time.Unix(0, w.DiedAt)
		t.row(w.Worker.Name, since.Format(time.DateTime)+", "+humanize.Time(since), strconv.Itoa(int(w.Worker.Slots)),
			cmp.Or(w.Worker.Offers.Rounded(), "-"))
	}
	t.flush()
}

func (p *Printer) workers(workers []*model.WorkerStatus) {
	if len(workers) == 0 {
		p.Linef("There are no workers; start one with `sheaf worker`.")
		return
	}
	t := p.table()
	t.row("WORKER", "STATE", "RUNNING", "SLOTS", "PLATFORM", "VERSION", "OFFERS")
	var running, slots int64
	for _, w := range workers {
		state := "ready"
		if w.Draining {
			state = "draining"
		}
		t.row(w.Worker.Name, state, strconv.Itoa(int(w.Running)), strconv.Itoa(int(w.Worker.Slots)), w.Worker.Platform, w.Worker.Version,
			cmp.Or(w.Worker.Offers.Rounded(), "-"))
		running += int64(w.Running)
		slots += int64(w.Worker.Slots)
	}
	t.flush()
	p.Linef("%s, with %d of %s in use.", Count(int64(len(workers)), "worker"), running, Count(slots, "slot"))
}

// expiresSoon is how long before a certificate expires the cluster's status warns of it.
const expiresSoon = 30 * 24 * time.Hour

// Date is a time as messages about certificates and backups give it.
func Date(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") }

// Expiring warns of each certificate that expires soon: the caller's own, and those of coordinators and workers.
func Expiring(status *model.ClusterStatusResponse, file string, own, now time.Time) []string {
	warnings := []string{}
	check := func(whose string, expires int64) {
		if at := time.Unix(expires, 0); expires != 0 && at.Sub(now) < expiresSoon {
			warnings = append(warnings, fmt.Sprintf("the certificate of %s expires at %s; renew it with `sheaf cluster issue`", whose, Date(at)))
		}
	}
	check(file, own.Unix())
	for _, c := range status.Coordinators {
		check("the coordinator "+c.Member.Name, c.Ping.GetCertificateExpires())
	}
	// Workers that share one file have the same expiry time, and get one warning.
	names := map[int64][]string{}
	for _, w := range status.Workers {
		end := w.Worker.CertificateExpires
		names[end] = append(names[end], w.Worker.Name)
	}
	for _, end := range slices.Sorted(maps.Keys(names)) {
		whose := "the worker " + names[end][0]
		if more := len(names[end]) - 1; more > 0 {
			whose += fmt.Sprintf(" and %d more", more)
		}
		check(whose, end)
	}
	return warnings
}
