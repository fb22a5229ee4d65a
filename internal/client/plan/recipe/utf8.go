package recipe

import "github.com/sheaf-mr/sheaf/internal/model"

// AcceptsMore reports whether a job may take text that is not UTF-8 where an earlier one has set that aside. Only the
// fingerprints of an incremental job cover that, so that a fix of --format keeps the maps of any other that met none.
func AcceptsMore(was, now *model.Spec) bool {
	if now.Incremental {
		return false
	}
	stillStrict := strictSources(now)
	for source := range strictSources(was) {
		if !stillStrict[source] {
			return true
		}
	}
	return false
}

// A sourceID names a stage's source by what its fingerprint has of it, so it holds when steps come and go.
type sourceID struct {
	stage string
	place int
}

// strictSources returns the sources whose text must be UTF-8.
func strictSources(spec *model.Spec) map[sourceID]bool {
	strict := map[sourceID]bool{}
	for _, stage := range spec.Stages {
		if stage.Kind != model.Stage_KIND_MAP {
			continue
		}
		for place, source := range spec.SourcesOf(stage) {
			if source.Rows.GetNeedsUtf8() {
				strict[sourceID{stage.Name, place}] = true
			}
		}
	}
	return strict
}
