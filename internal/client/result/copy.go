package result

import (
	"bytes"
	"fmt"
	"io"
	"path"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// copyStored joins the parts' bytes.
func (p printer) copyStored(to io.Writer) error {
	for _, part := range p.parts {
		stored, err := p.opener(part)(0, 0)
		if err != nil {
			return err
		}
		_, err = io.Copy(to, stored)
		stored.Close()
		if err != nil {
			return err
		}
	}
	return nil
}

// copyText joins the parts' decompressed bytes, without any header but the first.
func (p printer) copyText(to io.Writer) error {
	var printed *header
	for _, part := range p.parts {
		own := &header{part: part, complete: !p.stored.HasHeader}
		err := p.eachBlock(part, func(block []byte) error {
			if !own.complete {
				block = own.take(block)
				switch {
				case !own.complete:
					return nil
				case printed == nil:
					printed = own
					block = slices.Concat(own.text, block)
				case !bytes.Equal(own.text, printed.text):
					return fmt.Errorf("%s has another header than %s: match their columns by name with `sheaf run --format %s`",
						part.Path, path.Base(printed.part.Path), p.stored.Name)
				}
			}
			_, err := to.Write(block)
			return err
		})
		if err != nil {
			return err
		}
		if !own.complete && len(own.text) > 0 {
			return fmt.Errorf("%s ends within its header", part.Path)
		}
	}
	return nil
}

func (p printer) eachBlock(part *model.File, use func([]byte) error) error {
	decompressed := format.WholeFiles{Reading: &model.Reading{Formats: model.Reading_FORMATS_BY_SUFFIX}}
	reader, err := decompressed.Open(p.opener(part), part, &model.Piece{Length: part.Size})
	if err != nil {
		return err
	}
	defer reader.Close()
	return format.Each(reader.NextBytes, use)
}

// A header is a part's text up to the first newline that is not between quotes.
type header struct {
	part             *model.File
	text             []byte
	quoted, complete bool
}

// take returns what is left of the part's next block once the header has had its share.
func (h *header) take(block []byte) []byte {
	for i, b := range block {
		h.quoted = h.quoted != (b == '"')
		if b == '\n' && !h.quoted {
			h.text = append(h.text, block[:i+1]...)
			h.complete = true
			return block[i+1:]
		}
	}
	h.text = append(h.text, block...)
	return nil
}
