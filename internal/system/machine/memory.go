// Package machine says what this machine offers, how many tasks it can run at once, and how much memory each may have.
// Nothing that it says may change what a job writes.
package machine

import (
	"fmt"
	"math"
	"os"
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"golang.org/x/sys/unix"

	"github.com/sheaf-mr/sheaf/internal/model"
)

const (
	// workerMemory is for the worker itself and, in a run without a cluster, the coordinator.
	workerMemory = 64 << 20
	// childMemory is what a child needs besides its records.
	childMemory = 32 << 20
	// slotMemory is the least memory for each slot. With less, the extra spills cost more than another slot gains.
	slotMemory = 192 << 20
	minBuffer  = 8 << 20

	unlimited = math.MaxInt64
)

// limits are in bytes.
type limits struct {
	// memory is for all of the worker's processes together.
	memory int64
	// addressSpace is how much each process may map after it has started.
	addressSpace int64
}

var thisMachine = sync.OnceValue(func() limits {
	return limits{
		memory:       min(orUnlimited(memlimit.FromCgroup()), orUnlimited(memlimit.FromSystem())),
		addressSpace: freeAddressSpace(),
	}
})

// DefaultSlots is one for each core, or fewer if memory is short.
func DefaultSlots() int { return SlotsFor(nil) }

// SlotsFor is DefaultSlots for a worker that is told what to offer.
func SlotsFor(given *model.Resources) int {
	return thisMachine().within(given).slots(int(Offers(given).Cores))
}

// BufferLimit is how many bytes of records a task may hold, on a worker with these offers and slots.
func BufferLimit(offers *model.Resources, slots int, needs *model.Resources) int64 {
	l := thisMachine().within(offers)
	if needs.GetMemory() > 0 {
		return l.mappable(needs.Memory / 2) // The other half is for the user's code.
	}
	return l.buffer(slots)
}

// within lowers the limits to the memory that a worker offers, if that is given.
func (l limits) within(offers *model.Resources) limits {
	if offers.GetMemory() > 0 {
		l.memory = min(l.memory, offers.Memory+workerMemory)
	}
	return l
}

func (l limits) slots(cores int) int {
	affordable := (l.memory - workerMemory) / slotMemory
	return int(max(1, min(int64(cores), affordable)))
}

func (l limits) buffer(slots int) int64 {
	share := (l.memory - workerMemory) / int64(max(slots, 1))
	// A quarter is left for the user's code and the page cache.
	return l.mappable(share - share/4 - childMemory)
}

// mappable fits the size of a buffer to the address space.
func (l limits) mappable(size int64) int64 {
	// A child also maps its heap, which grows 64 MiB at a time, and perhaps a combiner's file.
	return max(minBuffer, min(size, l.addressSpace/4))
}

// orUnlimited treats a limit that cannot be read as no limit.
func orUnlimited(limit uint64, err error) int64 {
	if err != nil {
		return unlimited
	}
	return int64(min(limit, unlimited))
}

// freeAddressSpace returns how much more this process may map under `ulimit -v`. Go reserves a large range when it
// starts, and about as much in a child as here.
func freeAddressSpace() int64 {
	var limit unix.Rlimit
	err := unix.Getrlimit(unix.RLIMIT_AS, &limit)
	var pages int64
	statm, _ := os.ReadFile("/proc/self/statm") // Only Linux has it, and enforces the limit.
	_, _ = fmt.Sscan(string(statm), &pages)
	return orUnlimited(limit.Cur, err) - pages*int64(os.Getpagesize())
}
