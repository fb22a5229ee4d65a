package parquet

import (
	"fmt"

	"github.com/parquet-go/parquet-go/deprecated"
	pq "github.com/parquet-go/parquet-go/format"

	"github.com/sheaf-mr/sheaf/internal/engine/fields"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// A logicalType is the number of a member of the union LogicalType.
type logicalType int64

const (
	logicalNone      logicalType = 0
	logicalString    logicalType = 1
	logicalMap       logicalType = 2
	logicalList      logicalType = 3
	logicalEnum      logicalType = 4
	logicalDecimal   logicalType = 5
	logicalDate      logicalType = 6
	logicalTime      logicalType = 7
	logicalTimestamp logicalType = 8
	logicalInt       logicalType = 10
	logicalNull      logicalType = 11
	logicalJSON      logicalType = 12
	logicalUUID      logicalType = 14
	logicalFloat16   logicalType = 15
)

// An annotation says what a physical type stands for. Its other fields are those of model.Type.
type annotation struct {
	logical                logicalType
	bits, precision, scale int32
	unsigned, utc          bool
}

func parseLogicalType(t *thriftReader) (a annotation) {
	for member := range t.fields() {
		a = annotation{logical: logicalType(member)}
		isTime := a.logical == logicalTime || a.logical == logicalTimestamp
		for id := range t.fields() {
			switch {
			case a.logical == logicalDecimal && id == 1:
				a.scale = t.int32()
			case a.logical == logicalDecimal && id == 2:
				a.precision = t.int32()
			case a.logical == logicalInt && id == 1:
				a.bits = t.int32()
			case a.logical == logicalInt && id == 2:
				a.unsigned = !t.bool()
			case isTime && id == 1:
				a.utc = t.bool()
			case isTime && id == 2:
				for unit := range t.fields() { // 1 is milliseconds, 2 microseconds and 3 nanoseconds.
					a.scale = 3 * int32(unit)
				}
			}
		}
	}
	return a
}

// convertedAnnotation translates the annotations that came before logical types.
func convertedAnnotation(c deprecated.ConvertedType, precision, scale int32) annotation {
	switch c {
	case deprecated.UTF8, deprecated.Enum, deprecated.Json:
		return annotation{logical: logicalString}
	case deprecated.Map, deprecated.MapKeyValue:
		return annotation{logical: logicalMap}
	case deprecated.List:
		return annotation{logical: logicalList}
	case deprecated.Decimal:
		return annotation{logical: logicalDecimal, precision: precision, scale: scale}
	case deprecated.Date:
		return annotation{logical: logicalDate}
	case deprecated.TimeMillis, deprecated.TimeMicros:
		return annotation{logical: logicalTime, scale: 3 << (c - deprecated.TimeMillis)}
	case deprecated.TimestampMillis, deprecated.TimestampMicros:
		return annotation{logical: logicalTimestamp, scale: 3 << (c - deprecated.TimestampMillis), utc: true}
	case deprecated.Uint8, deprecated.Uint16, deprecated.Uint32, deprecated.Uint64:
		return annotation{logical: logicalInt, bits: 8 << (c - deprecated.Uint8), unsigned: true}
	case deprecated.Int8, deprecated.Int16, deprecated.Int32, deprecated.Int64:
		return annotation{logical: logicalInt, bits: 8 << (c - deprecated.Int8)}
	}
	return annotation{}
}

// A valueLayout says how a leaf's values are stored, and what they stand for.
type valueLayout struct {
	physical pq.Type
	// width is the size of a plain value in bytes. It is 0 for a boolean and for a byte array of any length.
	width int
	typ   *model.Type
}

// isArray reports whether values are decoded as bytes. Others are decoded as an int64: a float as its bits.
func (l valueLayout) isArray() bool { return l.physical == pq.Int96 || l.physical >= pq.ByteArray }

// mostValuesIn is how many plain values so many bytes can hold.
func (l valueLayout) mostValuesIn(size int) int {
	switch l.physical {
	case pq.Boolean:
		return 8 * size
	case pq.ByteArray:
		return size / 4
	}
	return size / l.width
}

func layoutOf(e *schemaElement) (valueLayout, error) {
	l := valueLayout{physical: e.physical}
	switch e.physical {
	case pq.Boolean:
		l.typ = &model.Type{Kind: model.Type_KIND_BOOL}
	case pq.Int32:
		l.width, l.typ = 4, &model.Type{Kind: model.Type_KIND_INT, Bits: 32}
	case pq.Int64:
		l.width, l.typ = 8, &model.Type{Kind: model.Type_KIND_INT, Bits: 64}
	case pq.Int96:
		l.width, l.typ = 12, &model.Type{Kind: model.Type_KIND_TIMESTAMP, Scale: 9}
	case pq.Float:
		l.width, l.typ = 4, &model.Type{Kind: model.Type_KIND_FLOAT, Bits: 32}
	case pq.Double:
		l.width, l.typ = 8, &model.Type{Kind: model.Type_KIND_FLOAT, Bits: 64}
	case pq.ByteArray:
		l.typ = &model.Type{Kind: model.Type_KIND_BYTES}
	case pq.FixedLenByteArray:
		if e.length <= 0 {
			return l, fmt.Errorf("its values are said to have %d bytes", e.length)
		}
		l.width, l.typ = int(e.length), &model.Type{Kind: model.Type_KIND_BYTES}
	default:
		return l, fmt.Errorf("its physical type, %d, is unknown", e.physical)
	}
	if typ := e.annotation.typeOf(l); typ != nil {
		l.typ = typ
	}
	switch t := l.typ; {
	case t.Kind != model.Type_KIND_DECIMAL:
	case t.Precision < 1 || t.Scale < 0 || t.Scale > t.Precision:
		return l, fmt.Errorf("decimal(%d,%d) is not a type", t.Precision, t.Scale)
	case t.Precision > fields.MaxDigits:
		return l, refusef("its decimals have %d digits, and the limit is %d", t.Precision, fields.MaxDigits)
	}
	return l, nil
}

// typeOf returns nil for an annotation that is unknown or does not fit the physical type, which is then read as it is.
func (a annotation) typeOf(l valueLayout) *model.Type {
	isInt, isBytes := l.typ.Kind == model.Type_KIND_INT, l.typ.Kind == model.Type_KIND_BYTES
	hasUnit := a.scale == 3 || a.scale == 6 || a.scale == 9
	switch logical := a.logical; {
	case logical == logicalNull:
		return &model.Type{}
	case (logical == logicalString || logical == logicalEnum || logical == logicalJSON) && l.physical == pq.ByteArray,
		logical == logicalUUID && l.width == 16:
		return &model.Type{Kind: model.Type_KIND_TEXT}
	case logical == logicalFloat16 && l.width == 2:
		return &model.Type{Kind: model.Type_KIND_FLOAT, Bits: 32}
	case logical == logicalDecimal && (isInt || isBytes):
		return &model.Type{Kind: model.Type_KIND_DECIMAL, Precision: a.precision, Scale: a.scale}
	case logical == logicalDate && l.physical == pq.Int32:
		return &model.Type{Kind: model.Type_KIND_DATE}
	case logical == logicalTime && isInt && hasUnit:
		return &model.Type{Kind: model.Type_KIND_TIME, Scale: a.scale}
	case logical == logicalTimestamp && l.physical == pq.Int64 && hasUnit:
		return &model.Type{Kind: model.Type_KIND_TIMESTAMP, Scale: a.scale, Utc: a.utc}
	case logical == logicalInt && isInt && (a.bits == 8 || a.bits == 16 || a.bits == l.typ.Bits):
		return &model.Type{Kind: model.Type_KIND_INT, Bits: a.bits, Unsigned: a.unsigned}
	}
	return nil
}
