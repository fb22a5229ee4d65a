package task

import (
	"bytes"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/model"
)

func TestEmptyPartHasNoBytesOnlyIfItIsToBeLeftOut(t *testing.T) {
	for _, omit := range []bool{false, true} {
		var stored bytes.Buffer
		c := compressor{how: &model.Writing{Compression: "gzip", OmitEmpty: omit}, stored: &stored}
		if err := c.finish(); err != nil || (stored.Len() == 0) != omit {
			t.Errorf("with OmitEmpty %v: %d bytes, %v", omit, stored.Len(), err)
		}
	}
}
