package store

import (
	"slices"
	"testing"
	"time"
)

func TestMembersDefragmentInTurnAndTheLeaderLast(t *testing.T) {
	t.Parallel()
	const leader = 1
	for offset := range 60 {
		since := time.Unix(1_000_000+int64(offset), 0)
		var order []int
		var last time.Time
		for now := since; len(order) < 3 && now.Sub(since) < 3*time.Minute; now = now.Add(maintainEvery) {
			for index := range 3 {
				if slices.Contains(order, index) || !hasTurn(index, 3, index == leader, defaultQuota, since, now) {
					continue
				}
				if now.Sub(last) < 15*time.Second {
					t.Fatalf("member %d begins %v after another", index, now.Sub(last))
				}
				order, last = append(order, index), now
			}
		}
		if len(order) != 3 || order[2] != leader {
			t.Fatalf("the order is %v", order)
		}
	}
}
