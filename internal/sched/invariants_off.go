//go:build !invariants

package sched

func (*Scheduler) checkInvariants() {}
