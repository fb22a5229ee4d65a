package worker

import (
	"errors"
	"os"
	"testing"
)

func TestOnlyAnUntouchedDirectoryServesAgain(t *testing.T) {
	for name, use := range map[string]func(dir string) error{
		"nothing": func(string) error { return nil },
		"file":    func(dir string) error { return os.WriteFile(dir+"/left", nil, 0o600) },
		"mode":    func(dir string) error { return os.Chmod(dir, 0o500) },
		"removal": os.Remove,
	} {
		var d workDir
		home := t.TempDir()
		err := d.prepare(home)
		first := d.path
		err = errors.Join(err, use(first), d.reset(), d.prepare(home))
		all, _ := os.ReadDir(home)
		if left, readErr := os.ReadDir(d.path); err != nil || readErr != nil || len(left) > 0 || len(all) != 1 || (d.path == first) != (name == "nothing") {
			t.Errorf("%s: %s and then %s, which holds %v: %v, %v", name, first, d.path, left, err, readErr)
		}
	}
}
