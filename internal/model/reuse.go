package model

import "google.golang.org/protobuf/proto"

// IndexFormat is the version of an Index. One of another version is taken to be empty, which only costs time.
const IndexFormat = 1

// Known holds finished tasks by their fingerprints.
type Known map[Fingerprint]*KnownTask

// Add adds tasks, in the place of any that have their fingerprints. It passes over those that have none.
func (k Known) Add(tasks ...*KnownTask) {
	for _, task := range tasks {
		if fingerprint := task.GetResult().GetFingerprint(); len(fingerprint) == len(Fingerprint{}) {
			k[Fingerprint(fingerprint)] = task
		}
	}
}

// Of returns the task that has a result's fingerprint, or nil.
func (k Known) Of(result *Result) *KnownTask {
	if fingerprint := result.GetFingerprint(); len(fingerprint) == len(Fingerprint{}) {
		return k[Fingerprint(fingerprint)]
	}
	return nil
}

// Maker returns the attempt under whose name a winner's shuffle file and listed files are stored.
func (o *Outcome) Maker() *Claim {
	if origin := o.Result.GetOrigin(); origin != nil {
		return origin.Claim
	}
	return o.Claim
}

// PartMaker is Maker for a winner's part. It is nil if the part is in the output already.
func (o *Outcome) PartMaker() *Claim {
	switch origin := o.Result.GetOrigin(); {
	case origin == nil || origin.PartRestaged:
		return o.Claim
	case origin.Published:
		return nil
	default:
		return origin.Claim
	}
}

// ForReuse returns a winner's result as another attempt would report it: with an origin, and with no time spent.
func (o *Outcome) ForReuse() *Result {
	result := proto.CloneOf(o.Result)
	maker := o.Maker()
	result.Origin = &Origin{
		Claim:     &Claim{Job: maker.Job, Stage: maker.Stage, Task: maker.Task, Attempt: maker.Attempt},
		Published: o.Result.GetOrigin().GetPublished(),
	}
	if stats := result.Stats; stats != nil {
		result.Stats = &Stats{BytesIn: stats.BytesIn, BytesOut: stats.BytesOut, RecordsIn: stats.RecordsIn, RecordsOut: stats.RecordsOut}
	}
	result.Skew = nil
	return result
}
