package logfile

import "golang.org/x/sys/unix"

// Version differs after any write to a file, even one that keeps the size and restores the time, as cp -p does.
type Version struct {
	inode   uint64
	changed unix.Timespec
}

// Version is that of the file which now has f's path. It is zero if there is none.
func (f *File) Version() Version {
	var stat unix.Stat_t
	if err := unix.Stat(f.Path, &stat); err != nil {
		return Version{}
	}
	return Version{inode: stat.Ino, changed: stat.Ctim}
}
