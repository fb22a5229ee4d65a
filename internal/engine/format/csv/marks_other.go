//go:build !amd64

package csv

func markChunks(marks *markList, set *markSet, text []byte, at int) (newAt, count int) {
	return markChunksPortably(marks, set, text, at)
}
