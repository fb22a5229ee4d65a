package shuffle

import "golang.org/x/sys/unix"

// adviseHugePages spares random access most of its TLB misses. A kernel that refuses is only slower.
func adviseHugePages(mapping []byte) { _ = unix.Madvise(mapping, unix.MADV_HUGEPAGE) }
