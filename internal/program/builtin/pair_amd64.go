package builtin

import "golang.org/x/sys/cpu"

func indexPair(first, second []byte, a, b byte) int {
	at := 0
	if cpu.X86.HasAVX2 {
		at = skipToPairAVX2(first, second, a, b)
		if at < len(first) && first[at] == a && second[at] == b {
			return at
		}
	}
	return at + indexPairPortably(first[at:], second[at:], a, b)
}

// skipToPairAVX2 looks through whole chunks of 64 bytes. It returns where the first pair is, or else where they end.
//
//go:noescape
func skipToPairAVX2(first, second []byte, a, b byte) int
