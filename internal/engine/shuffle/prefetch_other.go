//go:build !amd64

package shuffle

// prefetch loads memory at these offsets in a tight loop, where the cache misses at least overlap each other.
// Its result, and that it is not inlined, keep the loads from being optimised away.
//
//go:noinline
func prefetch(memory []byte, offsets []uint32) (sum byte) {
	for _, at := range offsets {
		if int(at) < len(memory) {
			sum += memory[at]
		}
	}
	return sum
}
