package machine

import "golang.org/x/sys/unix"

// DiskIsFull reports whether the file system that holds dir has next to no space or files left.
func DiskIsFull(dir string) bool {
	const fewBytes, fewFiles = 32 << 10, 8
	var disk unix.Statfs_t
	if unix.Statfs(dir, &disk) != nil {
		return false
	}
	// Some file systems state no limit on either.
	return disk.Blocks > 0 && disk.Bavail*uint64(disk.Bsize) < fewBytes || disk.Files > 0 && disk.Ffree < fewFiles
}
