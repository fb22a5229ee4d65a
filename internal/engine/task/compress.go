package task

import (
	"io"

	"github.com/sheaf-mr/sheaf/internal/engine/compression"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// A compressor stores a part as its job asks. It starts with the first write, so that a part which is to be left out
// for being empty has no bytes: that is how commit knows it.
type compressor struct {
	how     *model.Writing
	stored  io.Writer
	encoder io.WriteCloser
}

func (c *compressor) Write(p []byte) (n int, err error) {
	if c.how.GetCompression() == "" {
		return c.stored.Write(p)
	}
	if c.encoder == nil {
		if c.encoder, err = compression.NewWriter(c.how.Compression, c.stored); err != nil {
			return 0, Permanent(err)
		}
	}
	return c.encoder.Write(p)
}

func (c *compressor) finish() error {
	if c.how.GetCompression() == "" || c.encoder == nil && c.how.OmitEmpty {
		return nil
	}
	if _, err := c.Write(nil); err != nil {
		return err
	}
	return c.encoder.Close()
}
