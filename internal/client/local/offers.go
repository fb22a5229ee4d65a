package local

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/system/machine"
)

// offersFor returns what this machine's worker offers to a job: what the user has given, and otherwise what is here.
// It offers GPUs only to a job that needs one, since the tasks of any other would then see none.
func offersFor(spec *model.Spec, given *model.Resources) *model.Resources {
	offers := machine.Offers(given)
	offers.Gpus = 0
	needs := slices.Collect(maps.Values(spec.Policy.GetStageNeeds()))
	if slices.ContainsFunc(needs, func(r *model.Resources) bool { return r.GetGpus() > 0 }) {
		offers.Gpus = cmp.Or(given.GetGpus(), int32(len(machine.VisibleGPUs())))
	}
	return offers
}

// CheckNeeds refuses a job that would wait for ever on this machine.
func CheckNeeds(spec *model.Spec, given *model.Resources) error {
	offers := offersFor(spec, given)
	if _, err := machine.GPUs(int(offers.Gpus)); err != nil {
		return err
	}
	for i, stage := range spec.Stages {
		unmet := spec.NeedsOf(int32(i)).Unmet(offers)
		if unmet.IsZero() {
			continue
		}
		has := offers.Rounded()
		if unmet.Gpus > 0 && offers.Gpus == 0 {
			has += ", and shows no GPU"
		}
		return fmt.Errorf("each %s task needs %s, but this machine offers %s.\n"+
			"Lower the need, or use a --cluster. If the machine has more, add --offers %[2]s; to run the job regardless, --ignore-needs",
			stage.Name, unmet.Text(), has)
	}
	return nil
}
