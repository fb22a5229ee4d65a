package worker

// growStack grows a new goroutine's stack to what an attempt needs, while the stack is still cheap to copy. Letting Go
// double it several times later takes 2% of an empty task's time. The index keeps the compiler from removing the frame.
//
//go:noinline
func growStack(index int) byte {
	var frame [12 << 10]byte
	return frame[index]
}
