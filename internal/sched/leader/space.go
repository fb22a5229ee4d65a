package leader

import (
	"errors"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"
	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// The store's quota is divided so that etcd never has to refuse a cancellation or a revocation for long. Jobs are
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

// ErrNearlyFull is why running jobs wait while NearlyFull holds.
var ErrNearlyFull = errors.New("the coordinators' store is nearly full, so no task starts or ends. " +
	"Nothing is lost; if that lasts a minute, restart each coordinator with a higher --store-quota")

// Space is how many bytes the store says that it holds, and how many it may hold.
type Space struct{ Used, Quota int64 }

// A usageEstimate tells how much the store holds. etcd updates its count only now and then, so recent writes are added.
type usageEstimate struct {
	counted, recent int64
	since           time.Time
}

func (u *usageEstimate) read(counted int64, now time.Time) int64 {
	if counted != u.counted || now.Sub(u.since) > countedWithin {
		*u = usageEstimate{counted: counted, since: now}
	}
	return u.counted + u.recent
}

func (u *usageEstimate) add(changes []model.Change) {
	for _, change := range changes {
		for _, record := range change.Put {
			u.recent += storedPerByte * int64(proto.Size(record.Value))
		}
	}
}

// limitBatch keeps the scheduler's next batch from filling the store beyond taskLimit.
func (l *Loop) limitBatch() {
	limit := taskLimit(l.space.Quota)
	free := limit - l.usage.read(l.space.Used, l.now)
	l.sched.LimitSpace(limit, free/storedPerByte)
	l.nearlyFull = l.space.Used+storedPerByte > limit
}

// NearlyFull reports whether tasks wait for room in the store.
func (l *Loop) NearlyFull() bool { return l.nearlyFull }

// ExplainWaiting makes the statuses of running jobs say that they wait for room in the store, if they do.
// Unlike the loop's other methods, it may be called from a Query.
func (l *Loop) ExplainWaiting(statuses ...*model.Status) {
	cause := l.storeFull
	if l.nearlyFull {
		cause = ErrNearlyFull
	}
	for _, status := range statuses {
		if cause != nil && status.GetState() == model.State_STATE_RUNNING {
			status.Waiting = cause.Error()
		}
	}
}

// admit refuses the change of a Submit or a Retry if its job would not fit beside the others.
func (l *Loop) admit(change model.Change) error {
	quota := l.space.Quota
	own, others := l.sched.SpaceNeeded(change)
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
func (l *Loop) admitNew(change model.Change) error {
	if l.space.Used > admissionLimit(l.space.Quota) {
		return fmt.Errorf("the coordinators' store holds %s of the %s that it may, so it takes no new job; "+
			"wait for jobs to end, or raise --store-quota", size(l.space.Used), size(l.space.Quota))
	}
	return l.admit(change)
}

func size(bytes int64) string { return humanize.IBytes(uint64(bytes)) }
