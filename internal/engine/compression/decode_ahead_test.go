package compression

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"testing/synctest"
)

// largeFile returns a text that is long enough for the goroutine to start, and its compressed form.
func largeFile(t *testing.T, codec string) (text, stored []byte) {
	t.Helper()
	random := rand.New(rand.NewPCG(1, 2))
	for len(text) < 5*decodedInLine {
		text = fmt.Appendln(text, random.Uint32())
	}
	var file bytes.Buffer
	w, err := NewWriter(codec, &file)
	if err != nil {
		t.Fatal(err)
	}
	_, err = w.Write(text)
	if err := errors.Join(err, w.Close()); err != nil {
		t.Fatal(err)
	}
	return text, file.Bytes()
}

func readAll(r io.ReadCloser, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return io.ReadAll(r)
}

func TestDecodingAheadChangesNeitherTextNorError(t *testing.T) {
	for _, codec := range []string{"gzip", "zstd"} {
		_, whole := largeFile(t, codec)
		fileType, _ := writable(codec)
		late := len(whole) * 3 / 4
		flipped := bytes.Clone(whole)
		flipped[late] ^= 0x10
		for name, open := range map[string]func() io.Reader{
			"whole":       func() io.Reader { return bytes.NewReader(whole) },
			"short reads": func() io.Reader { return iotest.DataErrReader(bytes.NewReader(whole)) },
			"truncated":   func() io.Reader { return bytes.NewReader(whole[:late]) },
			"flipped":     func() io.Reader { return bytes.NewReader(flipped) },
			"failing": func() io.Reader {
				return io.MultiReader(bytes.NewReader(whole[:late]), iotest.ErrReader(errors.New("the disk broke")))
			},
		} {
			want, wantErr := readAll(fileType.decodeInLine(open()))
			if sound := name == "whole" || name == "short reads"; sound != (wantErr == nil) || len(want) < 2*decodedInLine {
				t.Fatalf("%s, %s: the decoder alone gave %d bytes and %v", codec, name, len(want), wantErr)
			}
			got, err := readAll(fileType.Decompress(open()))
			if !bytes.Equal(got, want) || fmt.Sprint(err) != fmt.Sprint(wantErr) {
				t.Errorf("%s, %s: got %d bytes and %v, want %d and %v", codec, name, len(got), err, len(want), wantErr)
			}
		}
	}
}

type countedReader struct {
	io.ReadCloser
	bytes atomic.Int64
}

func (c *countedReader) Read(p []byte) (int, error) {
	n, err := c.ReadCloser.Read(p)
	c.bytes.Add(int64(n))
	return n, err
}

// synctest also fails the test if Close leaves the goroutine behind.
func TestDecoderWorksAheadWhileTheCallerIsAway(t *testing.T) {
	text, stored := largeFile(t, "gzip")
	synctest.Test(t, func(t *testing.T) {
		file := &countedReader{ReadCloser: io.NopCloser(bytes.NewReader(stored))}
		r, err := NewReader("gzip", file)
		if err != nil {
			t.Fatal(err)
		}
		defer r.Close()
		decoded := &countedReader{ReadCloser: r.(*aheadReader).decoder}
		r.(*aheadReader).decoder = decoded

		var farthest int64
		step := make([]byte, 64<<10)
		for taken := int64(len(step)); taken < int64(len(text))*3/4; taken += int64(len(step)) {
			if _, err := io.ReadFull(r, step); err != nil {
				t.Fatal(err)
			}
			read := file.bytes.Load()
			synctest.Wait()
			if file.bytes.Load() != read {
				t.Fatal("the file was read between two calls of Read")
			}
			farthest = max(farthest, decoded.bytes.Load()-taken)
		}
		if farthest < blockSize || farthest > textBlocks*blockSize {
			t.Errorf("the decoder got %d bytes ahead, want from %d to %d", farthest, blockSize, textBlocks*blockSize)
		}
	})
}
