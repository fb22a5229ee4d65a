package child

import (
	"bytes"
	"io"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// NotGathered is the offset, in a model.Gathered, of a segment that the child must ask for.
const NotGathered = -1

func isGathered(gathered *model.Gathered, segment int32) bool {
	offsets := gathered.GetOffsets()
	return segment >= 0 && int(segment) < len(offsets) && offsets[segment] != NotGathered
}

// openGathered returns one of the segments that the worker has copied into one file. It takes no descriptor of its own.
func (h *remoteHost) openGathered(segment int32) (io.ReadCloser, int64, error) {
	file, err := h.gatheredFile()
	if err != nil {
		return nil, 0, err
	}
	length := h.gathered.Lengths[segment]
	return io.NopCloser(io.NewSectionReader(file, h.gathered.Offsets[segment], length)), length, nil
}

func (h *remoteHost) openGatheredFile() (io.ReaderAt, error) {
	if !h.gathered.MustOpen {
		return bytes.NewReader(h.gathered.Data), nil
	}
	file, _, err := h.request(&model.Open{What: model.Open_WHAT_GATHERED})
	if err != nil {
		return nil, err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.closeAtEnd = file
	return file, nil
}
