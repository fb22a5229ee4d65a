//go:build !amd64

package shuffle

func prefetchAndSum(slots []slot, shift uint, newer, older batch) (missed uint64) {
	return prefetchAndSumPortably(slots, shift, newer, older)
}
