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

func TestAJobFailsEarlyOnlyIfItIsSureToPassItsPercentage(t *testing.T) {
	for _, c := range []struct {
		name    string
		reading *Reading
		soFar   *BadRecords
		fails   bool
	}{
		{"the unread bytes may hold many records", nil, &BadRecords{Count: 9, InputRecords: 10, InputBytes: 99_999}, false},
		{"all is read", nil, &BadRecords{Count: 2, InputRecords: 100, InputBytes: 100_000}, true},
		{"all is read, at the limit", nil, &BadRecords{Count: 1, InputRecords: 100, InputBytes: 100_000}, false},
		{"the unread files are empty", &Reading{WholeFiles: true}, &BadRecords{Count: 1, InputRecords: 1, InputBytes: 100_000}, false},
		{"each, at the limit", &Reading{FilePaths: true}, &BadRecords{Count: 3}, false},
		{"each, past the limit", &Reading{FilePaths: true}, &BadRecords{Count: 4}, true},
	} {
		spec := &Spec{Policy: &Policy{MaxBadPerBillion: 1e7}, Reading: c.reading, InputFiles: 300, InputBytes: 100_000}
		if err := spec.CheckBadRecordsSoFar(c.soFar); (err != nil) != c.fails {
			t.Errorf("%s: got %v", c.name, err)
		}
	}
}
