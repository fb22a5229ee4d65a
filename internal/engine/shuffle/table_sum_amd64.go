package shuffle

// prefetchAndSum does what prefetchAndSumPortably does, but in one loop. A burst of prefetches stalls the processor,
// while here the sums are done as it waits.
//
//go:noescape
func prefetchAndSum(slots []slot, shift uint, newer, older batch) (missed uint64)
