package parallel

import (
	"errors"
	"slices"
	"testing"
)

func TestEachNumberIsCalledOnce(t *testing.T) {
	calls := make([]int, 1000)
	err := For(len(calls), 7, func(i int) error {
		calls[i]++
		return nil
	})
	if err != nil || slices.Min(calls) != 1 || slices.Max(calls) != 1 {
		t.Error(err, calls)
	}
}

func TestTheLowestNumbersErrorWinsThoughItComesLast(t *testing.T) {
	slow := errors.New("slow")
	failed := make(chan struct{})
	err := For(2, 2, func(i int) error {
		if i == 0 {
			<-failed
			return slow
		}
		close(failed)
		return errors.New("quick")
	})
	if !errors.Is(err, slow) {
		t.Error(err)
	}
}
