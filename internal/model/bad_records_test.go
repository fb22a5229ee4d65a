package model

import "testing"

func TestTheLimitOnBadRecords(t *testing.T) {
	won := func(count, records int64) *Outcome {
		return &Outcome{Result: &Result{BadRecords: &BadRecords{Count: count, Records: records, InputRecords: records}}}
	}
	for _, c := range []struct {
		policy *Policy
		maps   []*Outcome
		passes bool
	}{
		{&Policy{MaxBadRecords: 29}, []*Outcome{won(20, 20), won(9, 80)}, true},
		{&Policy{MaxBadRecords: 28}, []*Outcome{won(20, 20), won(9, 80)}, false},
		{&Policy{MaxBadPerBillion: 29e7}, []*Outcome{won(20, 20), won(9, 80)}, true},
		{&Policy{MaxBadPerBillion: 29e7 - 1}, []*Outcome{won(20, 20), won(9, 80)}, false},
		{&Policy{}, []*Outcome{won(1, 20), {}}, false},
		{&Policy{MaxBadRecords: 99}, []*Outcome{won(2, 2), won(3, 3)}, false},
	} {
		spec := &Spec{Policy: c.policy, Stages: []*Stage{{Kind: Stage_KIND_MAP}}}
		err := spec.CheckWinners([][]*Outcome{c.maps}, func(func(string, TaskID) bool) {})
		if (err == nil) != c.passes {
			t.Errorf("%v with %v: got %v", c.policy, c.maps, err)
		}
	}
}

func TestOnlyAJobFarPastAPercentageFailsEarly(t *testing.T) {
	spec := &Spec{Policy: &Policy{MaxBadPerBillion: 1e7}, InputBytes: 100_000}
	for count, fails := range map[int64]bool{500: false, 1000: true} {
		err := spec.CheckBadRecordsSoFar(&BadRecords{Count: count, InputRecords: 2000, InputBytes: 20_000})
		if (err != nil) != fails {
			t.Errorf("%d of 2000, in a fifth of the input: got %v", count, err)
		}
	}
}
