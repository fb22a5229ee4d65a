package coord

import (
	"errors"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"
	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// The store's quota is shared out so that etcd never has to refuse a cancellation or a revocation for long. Jobs are
// accepted while all of them are expected to fit in three quarters. If they take more than expected, tasks stop at
// seven eighths. The last eighth is for users' and operators' calls.
func admissionLimit(quota int64) int64 { return quota / 4 * 3 }
func taskLimit(quota int64) int64      { return quota / 8 * 7 }

const (
	// storedPerByte is about the most that a byte of a record takes in the store, with its key and its page.
	storedPerByte = 4
	// countedWithin is ample time for etcd to count a write in the store's size.
	countedWithin = time.Second
)

var errNearlyFull = errors.New("the coordinators' store is nearly full, so no task starts or ends. " +
	"Nothing is lost; if that lasts a minute, restart each coordinator with a higher --store-quota")

// A gauge tells how much the store holds. etcd counts writes only now and then, so it adds those that are recent.
type gauge struct {
	counted, recent int64
	since           time.Time
}

func (g *gauge) read(counted int64, now time.Time) int64 {
	if counted != g.counted || now.Sub(g.since) > countedWithin {
		*g = gauge{counted: counted, since: now}
	}
	return g.counted + g.recent
}

func (g *gauge) add(changes []model.Change) {
	for _, change := range changes {
		for _, record := range change.Put {
			g.recent += storedPerByte * int64(proto.Size(record.Value))
		}
	}
}

// limitBatches keeps the scheduler's next batch below taskLimit.
func (t *term) limitBatches() {
	used, quota := t.store.Space()
	t.sched.LimitSpace(taskLimit(quota), (taskLimit(quota)-t.gauge.read(used, time.Now()))/storedPerByte)
	nearlyFull := used+storedPerByte > taskLimit(quota)
	if nearlyFull && !t.nearlyFull && time.Since(t.warnedAt) > complainEvery {
		t.log.Warn(errNearlyFull.Error())
		t.warnedAt = time.Now()
	}
	t.nearlyFull = nearlyFull
}

// admit refuses the change of a Submit or a Retry if its job would not fit beside the others.
func (t *term) admit(change model.Change) error {
	_, quota := t.store.Space()
	own, others := t.sched.SpaceNeeded(change)
	if own+others <= admissionLimit(quota) {
		return nil
	}
	advice := "wait for jobs to end, or raise --store-quota"
	if own > admissionLimit(quota) {
		advice = "use fewer tasks (a larger --split-size), or raise --store-quota"
	}
	return fmt.Errorf("the job does not fit in the coordinators' store: it needs about %s, other jobs need %s, and all may take %s of the %s; %s",
		size(own), size(others), size(admissionLimit(quota)), size(quota), advice)
}

// admitNew is admit for a new job. It also goes by what the store really holds, in case jobs take more than expected.
func (t *term) admitNew(change model.Change) error {
	if used, quota := t.store.Space(); used > admissionLimit(quota) {
		return fmt.Errorf("the coordinators' store holds %s of the %s that it may, so it takes no new job; "+
			"wait for jobs to end, or raise --store-quota", size(used), size(quota))
	}
	return t.admit(change)
}

func size(bytes int64) string { return humanize.IBytes(uint64(bytes)) }
