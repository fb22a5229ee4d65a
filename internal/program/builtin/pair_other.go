//go:build !amd64

package builtin

func indexPair(first, second []byte, a, b byte) int { return indexPairPortably(first, second, a, b) }
