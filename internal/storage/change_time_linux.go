package storage

import "syscall"

// ChangeTime returns a file's ctime, in Unix nanoseconds.
func ChangeTime(stat *syscall.Stat_t) int64 { return stat.Ctim.Nano() }
