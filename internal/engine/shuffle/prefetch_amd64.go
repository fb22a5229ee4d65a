package shuffle

// prefetch starts to bring memory at these offsets into the cache. Unlike a load it holds up nothing that follows, so
// the misses overlap with other work. Go has no way to say that.
//
//go:noescape
func prefetch(memory []byte, offsets []uint32)
