package store

import (
	"errors"
	"io"
	"io/fs"
	"os"

	bolt "go.etcd.io/bbolt"
	"go.etcd.io/etcd/client/pkg/v3/fileutil"
	"go.etcd.io/etcd/server/v3/storage/datadir"
	"go.etcd.io/etcd/server/v3/storage/wal"
	"go.etcd.io/etcd/server/v3/storage/wal/walpb"
)

// Trim gives back the space that etcd has allocated ahead, which is nearly all that a small store takes. The store must
// be closed. It opens as before, and since no byte that was written is touched, a crash can do no harm.
func Trim(dir string) error {
	return errors.Join(trimLog(firstSegment(dir)), trimDatabase(datadir.ToBackendFileName(dir)))
}

func trimLog(segment string) error {
	file, err := os.OpenFile(segment, os.O_RDWR, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil // The log is long, and has dropped its start.
	}
	if err != nil {
		return err
	}
	defer file.Close()
	records := wal.NewDecoder(fileutil.NewFileReader(file))
	for err == nil {
		err = records.Decode(new(walpb.Record))
	}
	if !errors.Is(err, io.EOF) {
		return err
	}
	return file.Truncate(records.LastOffset())
}

func trimDatabase(path string) error {
	db, err := bolt.Open(path, 0, &bolt.Options{ReadOnly: true, Timeout: callTimeout})
	if err != nil {
		return err
	}
	defer db.Close()
	return db.View(func(tx *bolt.Tx) error { return os.Truncate(path, tx.Size()) })
}
