package recipe

import (
	"bytes"
	"slices"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// Changes names what differs between the stages of two jobs, and never a value.
func Changes(was, now []*model.StageRecipe) []string {
	var all changes
	for _, stage := range now {
		i := slices.IndexFunc(was, func(old *model.StageRecipe) bool { return bytes.Equal(old.Fingerprints, stage.Fingerprints) })
		if i >= 0 {
			all.unused = append(all.unused, changesOf(was[i], stage).unused...)
			continue
		}
		all.differ = true
		i = slices.IndexFunc(was, func(old *model.StageRecipe) bool {
			return old.Kind == stage.Kind && old.Step == stage.Step && old.Describing == stage.Describing
		})
		if i < 0 || stage.Describing {
			continue
		}
		own := changesOf(was[i], stage)
		all.named = append(all.named, own.named...)
		all.derived = append(all.derived, own.derived...)
		all.suspects = append(all.suspects, own.suspects...)
	}
	if len(was) > 0 && len(now) > 0 && was[len(was)-1].Step != now[len(now)-1].Step {
		all.named = append(all.named, Steps)
	}
	switch {
	case len(all.named) > 0:
		return sorted(all.named)
	case slices.Contains(all.derived, inputColumns):
		return []string{inputColumns}
	case len(all.suspects) > 0 && len(all.derived) == 0:
		return []string{strings.Join(sorted(all.suspects), " or ")}
	case all.differ:
		return []string{Steps}
	}
	return sorted(all.unused)
}

type changes struct {
	// differ says that some stage has new fingerprints.
	differ bool
	// derived is for those that follow from others.
	named, derived []string
	// suspects are the secrets whose earlier values are not known, and unused the shipped files that no task depends on.
	suspects, unused []string
}

func changesOf(was, now *model.StageRecipe) (c changes) {
	filesUnknown := was.FilesUnknown || now.FilesUnknown
	compare := func(name string, either *model.Ingredient) {
		old, in := was.Ingredients[name], now.Ingredients[name]
		if either.OfStep {
			name += now.Label
		}
		switch {
		case either.IsFile && filesUnknown:
			if was.Ingredients[derived].GetDigest() != now.Ingredients[derived].GetDigest() {
				c.named = append(c.named, "the job's files")
			}
		case either.Incidental && (old == nil || in == nil): // It follows from a change to the code that names it.
		case was.SecretsHidden && old.GetSecret() && in.GetSecret():
			c.suspects = append(c.suspects, name)
		case old.GetDigest() == in.GetDigest():
		case either.Derived:
			c.derived = append(c.derived, name)
		case either.Unused:
			c.unused = append(c.unused, name)
		default:
			c.named = append(c.named, name)
		}
	}
	for name, in := range now.Ingredients {
		compare(name, in)
	}
	for name, old := range was.Ingredients {
		if now.Ingredients[name] == nil {
			compare(name, old)
		}
	}
	c.named = sorted(c.named)
	return c
}

func sorted(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}
