package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"

	pq "github.com/parquet-go/parquet-go/format"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
)

// Each of these fills dst with a page's next values, which last until the next call.
type (
	valueSource func(dst []row.Value) error
	intSource   func(dst []int64) error
	arraySource func(dst [][]byte) error
)

// valuesOf returns the decoder of a page's values.
func (c *columnReader) valuesOf(data []byte, encoding pq.Encoding, entries int) (valueSource, error) {
	layout := c.leaf.layout
	switch physical := layout.physical; {
	case len(data) == 0: // A page of nulls may lack even its encoding's header.
		return func([]row.Value) error { return errValuesEnd }, nil
	case encoding == pq.Plain:
		return c.plainValues(data, &c.converter), nil
	case encoding == plainDictionary, encoding == pq.RLEDictionary:
		return c.dictionaryValues(data)
	case encoding == pq.RLE && physical == pq.Boolean:
		runs, _, err := cutPrefixed(data)
		return c.converter.ofInts(runsOfBooleans(runs, c.shared.indexes[:])), err
	case encoding == pq.DeltaBinaryPacked && (physical == pq.Int32 || physical == pq.Int64):
		deltas, err := newDeltaDecoder(data, entries, physical == pq.Int32)
		return c.converter.ofInts(deltas.read), err
	case encoding == pq.DeltaLengthByteArray && physical == pq.ByteArray:
		arrays, _, err := deltaLengthArrays(data, entries, c.shared.ints[:])
		return c.converter.ofArrays(arrays), err
	case encoding == pq.DeltaByteArray && physical >= pq.ByteArray:
		arrays, err := c.deltaArrays(data, entries)
		return c.converter.ofArrays(arrays), err
	case encoding == pq.ByteStreamSplit && layout.width > 0:
		err := c.joinByteStreams(data)
		return c.plainValues(c.rebuilt, &c.converter), err
	}
	return nil, refusef("a page of %s values has encoding number %d, which Sheaf cannot read", layout.physical, encoding)
}

// cutPrefixed returns the bytes whose length starts data, and those after them.
func cutPrefixed(data []byte) (prefixed, rest []byte, err error) {
	if len(data) < 4 {
		return nil, nil, errValuesEnd
	}
	end := 4 + int(binary.LittleEndian.Uint32(data))
	if end > len(data) {
		return nil, nil, errValuesEnd
	}
	return data[4:end], data[end:], nil
}

func (c *columnReader) plainValues(data []byte, to *valueConverter) valueSource {
	switch layout := c.leaf.layout; {
	case layout.physical == pq.Boolean:
		return to.ofInts(plainBooleans(data))
	case layout.physical == pq.ByteArray:
		return to.ofArrays(plainArrays(data))
	case layout.isArray():
		return to.ofArrays(fixedArrays(data, layout.width))
	default:
		return to.ofInts(plainInts(data, layout.width))
	}
}

func plainBooleans(data []byte) intSource {
	var bit uint
	return func(dst []int64) error {
		if bit+uint(len(dst)) > 8*uint(len(data)) {
			return errValuesEnd
		}
		unpack(dst, data, bit, 1)
		bit += uint(len(dst))
		return nil
	}
}

func runsOfBooleans(data []byte, scratch []uint32) intSource {
	runs := runDecoder{data: data, width: 1}
	return func(dst []int64) error {
		err := runs.read(scratch[:len(dst)])
		for i := range dst {
			dst[i] = int64(scratch[i])
		}
		return err
	}
}

func plainInts(data []byte, width int) intSource {
	return func(dst []int64) error {
		if len(dst)*width > len(data) {
			return errValuesEnd
		}
		batch := data
		data = data[len(dst)*width:]
		if width == 4 {
			for i := range dst {
				dst[i] = int64(int32(binary.LittleEndian.Uint32(batch[4*i:])))
			}
			return nil
		}
		for i := range dst {
			dst[i] = int64(binary.LittleEndian.Uint64(batch[8*i:]))
		}
		return nil
	}
}

func plainArrays(data []byte) arraySource {
	return func(dst [][]byte) (err error) {
		rest := data
		for i := range dst {
			if dst[i], rest, err = cutPrefixed(rest); err != nil {
				return err
			}
		}
		data = rest
		return nil
	}
}

func fixedArrays(data []byte, width int) arraySource {
	return func(dst [][]byte) error {
		if len(dst)*width > len(data) {
			return errValuesEnd
		}
		for i := range dst {
			dst[i] = data[i*width : (i+1)*width]
		}
		data = data[len(dst)*width:]
		return nil
	}
}

func (c *columnReader) dictionaryValues(data []byte) (valueSource, error) {
	runs := runDecoder{data: data[1:], width: uint(data[0])}
	if runs.width > 32 {
		return nil, fmt.Errorf("a page's dictionary indexes are said to have %d bits", runs.width)
	}
	c.pageHasCodes = true
	return func(dst []row.Value) error {
		indexes, dictionary := c.codes[:len(dst)], c.dictionary
		if err := runs.read(indexes); err != nil {
			return err
		}
		for i, index := range indexes {
			if uint(index) >= uint(len(dictionary)) {
				return errors.New("a page refers to a value that its dictionary lacks")
			}
			dst[i] = dictionary[index]
		}
		return nil
	}, nil
}

// deltaLengthArrays reads all the lengths, and then all the bytes.
func deltaLengthArrays(data []byte, entries int, scratch []int64) (source arraySource, longest int64, err error) {
	lengths, err := newDeltaDecoder(data, entries, true)
	if err != nil {
		return nil, 0, err
	}
	longest, data, err = lengths.scan()
	return func(dst [][]byte) error {
		if err := lengths.read(scratch[:len(dst)]); err != nil {
			return err
		}
		for i, length := range scratch[:len(dst)] {
			if length < 0 || length > int64(len(data)) {
				return errValuesEnd
			}
			dst[i], data = data[:length], data[length:]
		}
		return nil
	}, longest, err
}

// deltaArrays reads how much each value shares with the one before, and then the rest of each.
func (c *columnReader) deltaArrays(data []byte, entries int) (arraySource, error) {
	prefixes, err := newDeltaDecoder(data, entries, true)
	if err != nil {
		return nil, err
	}
	longestPrefix, data, err := prefixes.scan()
	if err != nil {
		return nil, err
	}
	suffixes, longestSuffix, err := deltaLengthArrays(data, entries, c.shared.ints[:])
	if err != nil {
		return nil, err
	}
	// A few bytes of the page may stand for a long value, so long values come in small batches.
	const bytesForAValue = 256
	longest := int(min(longestPrefix+longestSuffix, int64(len(data))))
	c.pageBatch = max(1, min(c.pageBatch, c.pageBatch*bytesForAValue/max(longest, 1)))
	if err := resize(&c.shared.budget, &c.rebuilt, c.pageBatch*longest, 1); err != nil {
		return nil, err
	}
	var last []byte
	return func(dst [][]byte) error {
		if err := suffixes(dst); err != nil {
			return err
		}
		shared := c.shared.ints[:len(dst)]
		if err := prefixes.read(shared); err != nil {
			return err
		}
		built := c.rebuilt[:0]
		for i, prefix := range shared {
			if prefix < 0 || prefix > int64(len(last)) {
				return errDelta
			}
			start := len(built)
			built = append(append(built, last[:prefix]...), dst[i]...)
			last = built[start:]
			dst[i] = last
			if width := c.leaf.layout.width; width > 0 && len(last) != width {
				return errDelta
			}
		}
		return nil
	}, nil
}

// joinByteStreams makes plain values of data that has the first byte of every value, then the second, and so on.
func (c *columnReader) joinByteStreams(data []byte) error {
	width := c.leaf.layout.width
	if len(data)%width != 0 {
		return errors.New("a page's byte streams differ in length")
	}
	if err := resize(&c.shared.budget, &c.rebuilt, len(data), 1); err != nil {
		return err
	}
	count, plain := len(data)/width, c.rebuilt
	for stream := range width {
		for i, b := range data[stream*count : (stream+1)*count] {
			plain[i*width+stream] = b
		}
	}
	return nil
}

// plainDictionary is what older writers call both a dictionary and its indexes.
const plainDictionary = pq.PlainDictionary //nolint:staticcheck // Their files must still be read.
