package mr

import (
	"math/bits"

	"golang.org/x/sys/cpu"
)

var hasVectors = cpu.X86.HasAVX2 && cpu.X86.HasPOPCNT

func findEdges(edges *edgeList, count uint, text []byte, at int) (int, uint) {
	if hasVectors {
		return findEdgesAVX2(edges, count, text, at)
	}
	return findEdgesPortably(edges, count, text, at)
}

// findEdgesAVX2 does what findEdgesPortably does, in a quarter of the instructions.
//
//go:noescape
func findEdgesAVX2(edges *edgeList, count uint, text []byte, at int) (newAt int, newCount uint)

// bitPositions lists, for each byte, the bits that are set in it.
//
//nolint:unused // The assembly reads it.
var bitPositions = func() (positions [256][8]uint8) {
	for b := range positions {
		for i, left := 0, uint8(b); left != 0; i, left = i+1, left&(left-1) {
			positions[b][i] = uint8(bits.TrailingZeros8(left))
		}
	}
	return positions
}()
