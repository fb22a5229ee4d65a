package row

import "testing"

func TestFind(t *testing.T) {
	have := []string{"Day", "DAY", "User ID", "a"}
	for name, want := range map[string]int{"DAY": 1, "userid": 2, "a.b": -1} {
		if got, err := Find(name, have); got != want || err != nil {
			t.Errorf("%q is at %d, %v, want %d", name, got, err, want)
		}
	}
	if _, err := Find("day", have); err == nil {
		t.Error("one of two loose matches was taken")
	}
}
