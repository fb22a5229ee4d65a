package stopwatch

import (
	"testing"
	"time"
)

func TestEachMomentGoesToOneActivity(t *testing.T) {
	const step = 5 * time.Millisecond
	began, lap := time.Now(), Lap()
	Storage.Start()
	Sorting.Start()
	time.Sleep(step)
	overlap := Lap()
	time.Sleep(step)
	if got := overlap(); got != (Times{Storage: got[Storage]}) {
		t.Errorf("storage shared its time: %v", got)
	}
	Storage.Stop()
	time.Sleep(step)
	Sorting.Stop()
	time.Sleep(step)
	got := lap()
	if got[Storage] < 2*step || got[Sorting] < step || got[Code] < step || got[Shuffle] != 0 ||
		got[Storage]+got[Sorting]+got[Code] > time.Since(began) {
		t.Errorf("got %v", got)
	}
}
