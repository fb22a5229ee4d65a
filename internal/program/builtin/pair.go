package builtin

import "bytes"

// indexPairPortably returns the first i with first[i] == a and second[i] == b, or else their length, which is the same.
func indexPairPortably(first, second []byte, a, b byte) int {
	for at := 0; ; at++ {
		skip := bytes.IndexByte(first[at:], a)
		if skip < 0 {
			return len(first)
		}
		at += skip
		if second[at] == b {
			return at
		}
	}
}
