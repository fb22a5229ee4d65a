package task

import (
	"encoding/binary"
	"os"
	"syscall"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// A marker is model.Task.Marker, mapped into memory: setting it costs one store, and it outlasts any kind of death.
// A nil marker does nothing.
type marker struct{ memory []byte }

func openMarker(path string) (*marker, error) {
	if path == "" {
		return nil, nil
	}
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, model.AsProblem(err, model.Problem_CLASS_UNFIT)
	}
	defer file.Close()
	memory, err := syscall.Mmap(int(file.Fd()), 0, 8, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED)
	if err != nil {
		return nil, model.AsProblem(os.NewSyscallError("mmap", err), model.Problem_CLASS_UNFIT)
	}
	return &marker{memory}, nil
}

func (m *marker) set(n int64) {
	if m != nil {
		binary.LittleEndian.PutUint64(m.memory, uint64(n))
	}
}

func (m *marker) close() {
	if m != nil {
		_ = syscall.Munmap(m.memory) // It fails only for memory that is not mapped.
	}
}
