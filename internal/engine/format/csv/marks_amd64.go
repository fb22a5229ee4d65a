package csv

import "golang.org/x/sys/cpu"

var hasVectors = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasPOPCNT

func markChunks(marks *markList, set *markSet, text []byte, at int) (newAt, count int) {
	if hasVectors {
		return markChunksAVX2(marks, set, text, at)
	}
	return markChunksPortably(marks, set, text, at)
}

// markChunksAVX2 does what markChunksPortably does, 32 bytes at a time.
//
//go:noescape
func markChunksAVX2(marks *markList, set *markSet, text []byte, at int) (newAt, count int)
