package child

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// Any bytes are either refused, or are a message that takes exactly its frame and survives being sent again.
func FuzzFrames(f *testing.F) {
	for _, m := range []*model.FromChild{
		{Message: &model.FromChild_Hello{Hello: &model.Hello{Protocol: 1}}},
		{Message: &model.FromChild_Open{Open: &model.Open{What: model.Open_WHAT_FILE, Index: -1, Offset: 1 << 40}}},
		finished(&model.Result{Counters: map[string]int64{"a.\xff": 1}}, nil),
		finished(nil, Corrupt(3, io.ErrUnexpectedEOF)),
	} {
		frame, err := encodeFrame(m)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(frame)
		f.Add(frame[:len(frame)-1])
		f.Add(append(frame, frame...))
	}
	f.Add([]byte("plain text"))
	f.Fuzz(func(t *testing.T, data []byte) {
		var first, second model.FromChild
		r := bytes.NewReader(data)
		if err := readFrame(r, &first); err != nil {
			if !errors.Is(err, errGarbled) && (r.Len() > 0 || !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF)) {
				t.Fatalf("neither garbled nor cut short: %v", err)
			}
			return
		}
		if took, size := len(data)-r.Len(), headerSize+int(binary.BigEndian.Uint32(data)); took != size {
			t.Fatalf("took %d bytes for a frame of %d", took, size)
		}
		frame, err := encodeFrame(&first)
		testkit.Check(t, err)
		testkit.Check(t, readFrame(bytes.NewReader(frame), &second))
		if !proto.Equal(&first, &second) {
			t.Fatalf("%v became %v", &first, &second)
		}
	})
}

func TestAFramePastTheLimitIsRefusedByItsHeader(t *testing.T) {
	header := binary.BigEndian.AppendUint32(nil, maxFrame+1)
	if err := readFrame(bytes.NewReader(header), &model.FromChild{}); !errors.Is(err, errGarbled) {
		t.Errorf("got %v", err)
	}
}
