package model

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
)

// RejectedDir is the directory of a job's output that lists the records which were set aside.
const RejectedDir = "_rejected"

// SetsAside reports whether the job may leave bad records out.
func (p *Policy) SetsAside() bool { return p.GetMaxBadRecords() > 0 || p.GetMaxBadPerBillion() > 0 }

// BadRecordLimit is the value of --max-bad-records.
func (p *Policy) BadRecordLimit() string {
	if share := p.GetMaxBadPerBillion(); share > 0 {
		return strconv.FormatFloat(float64(share)/1e7, 'f', -1, 64) + "%"
	}
	return strconv.FormatInt(p.GetMaxBadRecords(), 10)
}

func (p *Policy) allows(count int64, inputRecords float64) bool {
	if share := p.GetMaxBadPerBillion(); share > 0 {
		return float64(count)*1e9 <= float64(share)*inputRecords
	}
	return count <= p.GetMaxBadRecords()
}

// Plus returns the sum of two counts or, with a sign of -1, their difference. Either may be nil.
func (b *BadRecords) Plus(other *BadRecords, sign int64) *BadRecords {
	if other == nil {
		return b
	}
	return &BadRecords{
		Count:        b.GetCount() + sign*other.Count,
		Records:      b.GetRecords() + sign*other.Records,
		InputRecords: b.GetInputRecords() + sign*other.InputRecords,
		InputBytes:   b.GetInputBytes() + sign*other.InputBytes,
		Example:      cmp.Or(b.GetExample(), other.Example),
	}
}

func (s *Spec) badRecordsByStage(winners [][]*Outcome) []*BadRecords {
	sums := make([]*BadRecords, len(winners))
	for stage, ofStage := range winners {
		for task, winner := range ofStage {
			sums[stage] = sums[stage].Plus(s.recordsOf(TaskID{Stage: int32(stage), Task: int32(task)}, winner.GetResult()), 1)
		}
	}
	return sums
}

// recordsOf returns a result's BadRecords. A map that ran before --max-bad-records was given has none, but its records
// are still among those of which the limit is a share.
func (s *Spec) recordsOf(at TaskID, result *Result) *BadRecords {
	stage, read := s.Stages[at.Stage], result.GetStats().GetRecordsIn()
	if result.GetBadRecords() != nil || read == 0 || stage.Kind != Stage_KIND_MAP || s.Steps[stage.Step].Describing != nil {
		return result.GetBadRecords()
	}
	counts := &BadRecords{Records: read}
	if source := s.SourceOf(at.Stage, at.Task); source.Step == 0 && !s.EarlierReadersOf(stage, source.Source).Any {
		counts.InputRecords = read
	}
	return counts
}

// CheckBadRecords refuses a job that has set too many records aside, or all that one of its stages read. It takes the
// sum over each stage's winners.
func (s *Spec) CheckBadRecords(stages []*BadRecords) error {
	var all *BadRecords
	for _, stage := range stages {
		if stage.GetCount() > 0 && stage.Count == stage.Records {
			return Problemf(Problem_CLASS_PERMANENT, "every record is bad, so --max-bad-records sets none aside; one is %s", stage.Example)
		}
		all = all.Plus(stage, 1)
	}
	if s.Policy.allows(all.GetCount(), float64(all.GetInputRecords())) {
		return nil
	}
	return s.tooManyBadRecords(all, fmt.Sprintf("%d of %d", all.Count, all.InputRecords))
}

// CheckBadRecordsSoFar refuses a job that cannot pass CheckBadRecords, given the counts for a part of it.
func (s *Spec) CheckBadRecordsSoFar(b *BadRecords) error {
	if b.GetCount() == 0 || s.Policy.allows(b.Count, s.mostInputRecords(b)) {
		return nil
	}
	return s.tooManyBadRecords(b, fmt.Sprintf("%d so far", b.Count))
}

// mostInputRecords bounds the records of the whole input. Unread bytes may hold any number, since they may be compressed.
func (s *Spec) mostInputRecords(soFar *BadRecords) float64 {
	switch {
	case s.Reading.GetFilePaths():
		return float64(s.InputFiles)
	case soFar.InputBytes > 0 && soFar.InputBytes >= s.InputBytes && !s.Reading.GetWholeFiles(): // An empty file is then a record.
		return float64(soFar.InputRecords)
	}
	return math.Inf(1)
}

func (s *Spec) tooManyBadRecords(b *BadRecords, count string) error {
	return Problemf(Problem_CLASS_PERMANENT, "more records are bad (%s) than --max-bad-records %s allows; one is %s",
		count, s.Policy.BadRecordLimit(), b.Example)
}
