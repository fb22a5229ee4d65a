package task

// firstWord returns where a key's first word starts and ends. Any byte up to a space separates words. If only a space
// did, keys with other first words could sort between "a" and "a 1", and a total order could not keep those together.
func firstWord(key []byte) (start, end int) {
	for start < len(key) && key[start] <= ' ' {
		start++
	}
	end = start
	for end < len(key) && key[end] > ' ' {
		end++
	}
	return start, end
}
