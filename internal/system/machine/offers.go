package machine

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// GPUVariable lists the GPUs that a process may use.
const GPUVariable = "CUDA_VISIBLE_DEVICES"

// Offers returns what the user has said that a worker offers, with this machine's memory and cores unless those were
// given. It adds no GPU, since the machine's may be meant for other work.
func Offers(given *model.Resources) *model.Resources {
	const mib = 1 << 20
	return &model.Resources{
		Memory: cmp.Or(given.GetMemory(), min(max(thisMachine().memory-workerMemory, minBuffer), model.MaxMemory)/mib*mib),
		Cores:  cmp.Or(given.GetCores(), int32(runtime.GOMAXPROCS(0))),
		Gpus:   given.GetGpus(), Labels: given.GetLabels(),
	}
}

// VisibleGPUs returns the GPUs that this process may use, as GPUVariable names them.
func VisibleGPUs() []string {
	if list, set := os.LookupEnv(GPUVariable); set {
		return parseGPUs(list)
	}
	// CUDA counts from 0, whichever of the driver's devices a container has been given.
	devices, _ := filepath.Glob("/dev/nvidia[0-9]*") // The pattern is well formed.
	return indexes(len(devices))
}

// GPUs returns the names of the GPUs of a worker that offers so many. Where nothing shows any, the user is believed.
func GPUs(count int) ([]string, error) {
	if count == 0 {
		return nil, nil
	}
	visible := VisibleGPUs()
	list, set := os.LookupEnv(GPUVariable)
	switch {
	case count <= len(visible):
		return visible[:count], nil
	case set:
		return nil, fmt.Errorf("cannot offer gpu=%d: %s is %q, which lists %d", count, GPUVariable, list, len(visible))
	case len(visible) > 0:
		return nil, fmt.Errorf("cannot offer gpu=%d: the driver shows %d", count, len(visible))
	}
	return indexes(count), nil
}

// parseGPUs reads a list of indexes and UUIDs. Like CUDA, it stops at any other entry, such as -1.
func parseGPUs(list string) (names []string) {
	valid := regexp.MustCompile(`^([0-9]+|(GPU|MIG)-\S+)$`)
	for name := range strings.SplitSeq(list, ",") {
		name = strings.TrimSpace(name)
		if !valid.MatchString(name) {
			break
		}
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

func indexes(count int) (names []string) {
	for i := range count {
		names = append(names, strconv.Itoa(i))
	}
	return names
}
