package format

import (
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/model"
)

func TestOrdinalsByRunsSurviveANewFile(t *testing.T) {
	for paths, want := range map[string]string{
		"a b c":         "a@ b@ c@",
		"x y a b":       "0:x@ 0:y@ 1:a@ 1:b@",
		"w x y a aa b":  "0:w@ 0:x@ 0:y@ 1:a@ 1:aa@ 1:b@",
		"a a log log.1": "0:a@ 1:a@ 1:log@ 2:log.1@",
	} {
		var files []*model.File
		for path := range strings.FieldsSeq(paths) {
			files = append(files, &model.File{Path: path})
		}
		OrderSources(files, true)
		var prefixes []string
		for _, file := range files {
			prefixes = append(prefixes, sourcePrefix(file))
		}
		if got := strings.Join(prefixes, " "); got != want {
			t.Errorf("%s: got %s, want %s", paths, got, want)
		}
	}
}
