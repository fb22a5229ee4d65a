package parquet

import (
	"cmp"
	"slices"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	pq "github.com/parquet-go/parquet-go/format"

	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/engine/row/types"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// emptyStructType is how a struct with no fields is stored. Parquet has no such group, and an empty map is {} in JSON too.
var emptyStructType = &model.Type{Kind: model.Type_KIND_MAP, Fields: []*model.Column{{}, {}}}

// A schemaBuilder turns columns into the footer's schema, which lists a tree depth first, and into their shredders.
type schemaBuilder struct {
	elements   []pq.SchemaElement
	leaves     []*chunkWriter
	batchBytes *int
}

// A schemaPlace is the group to which a field is added.
type schemaPlace struct {
	path []string
	// prefix starts the names of its fields in messages, as in "user.".
	prefix string
	depth  int
	// definition and repetition are the levels of a value of the group.
	definition, repetition uint8
}

func (b *schemaBuilder) addRoot(columns []*model.Column) ([]*shredder, error) {
	b.elements = make([]pq.SchemaElement, 1, 1+len(columns))
	b.elements[0] = pq.SchemaElement{Name: "schema", NumChildren: thrift.New(int32(len(columns)))}
	return b.addFields(schemaPlace{}, columns)
}

func (b *schemaBuilder) addFields(in schemaPlace, columns []*model.Column) ([]*shredder, error) {
	fields := make([]*shredder, len(columns))
	for i, column := range columns {
		if !row.ValidText([]byte(column.Name)) {
			return nil, format.Errorf("the name of the column %q is not UTF-8, which Parquet needs: give the input's --encoding", in.prefix+column.Name)
		}
		name := string(row.AppendWithoutSurrogates(nil, []byte(column.Name)))
		field, err := b.addField(in, name, in.prefix+name, column.Type, pq.Optional)
		if err != nil {
			return nil, err
		}
		field.name = column.Name
		fields[i] = field
	}
	return fields, nil
}

func (b *schemaBuilder) addField(in schemaPlace, name, label string, t *model.Type, presence pq.FieldRepetitionType) (*shredder, error) {
	if t.GetKind() == model.Type_KIND_STRUCT && len(t.Fields) == 0 {
		t = emptyStructType
	}
	at := schemaPlace{append(slices.Clip(in.path), name), label + ".", in.depth + 1, in.definition, in.repetition}
	if presence == pq.Optional {
		at.definition++
	}
	s := &shredder{label: label, typ: t, kind: t.GetKind(), definition: at.definition, batchBytes: b.batchBytes}
	element := pq.SchemaElement{Name: name, RepetitionType: thrift.New(presence)}
	firstLeaf := len(b.leaves)
	var err error
	switch {
	case len(t.GetFields()) == 0:
		err = b.addLeaf(at, s, element)
	case at.depth > row.MaxDepth:
		err = format.Errorf("the column %q is nested more than %d deep", at.path[0], row.MaxDepth)
	case s.kind == model.Type_KIND_STRUCT:
		err = b.addStruct(at, s, element)
	default:
		err = b.addRepeated(at, s, element)
	}
	s.leaves = b.leaves[firstLeaf:]
	return s, err
}

func (b *schemaBuilder) addStruct(at schemaPlace, s *shredder, element pq.SchemaElement) (err error) {
	element.NumChildren.Set(int32(len(s.typ.Fields)))
	b.elements = append(b.elements, element)
	s.fieldValues = make([]row.Value, len(s.typ.Fields))
	s.fields, err = b.addFields(at, s.typ.Fields)
	return err
}

// addRepeated adds a list or a map, in the three levels and with the names that the format asks for.
func (b *schemaBuilder) addRepeated(at schemaPlace, s *shredder, element pq.SchemaElement) error {
	group, names := "list", []string{"element"}
	annotate(&element, &pq.ListType{}, deprecated.List)
	if s.kind == model.Type_KIND_MAP {
		group, names = "key_value", []string{"key", "value"}
		annotate(&element, &pq.MapType{}, deprecated.Map)
	}
	element.NumChildren.Set(1)
	b.elements = append(b.elements, element,
		pq.SchemaElement{Name: group, RepetitionType: thrift.New(pq.Repeated), NumChildren: thrift.New(int32(len(names)))})
	at.path = append(at.path, group)
	at.definition++
	at.repetition++
	s.repetition = at.repetition
	for i, name := range names {
		t, presence := s.typ.Fields[i].Type, pq.Optional
		if name == "key" {
			presence = pq.Required
			if t.GetKind() == model.Type_KIND_UNSPECIFIED { // The maps are all empty, but a key may not be null.
				t = &model.Type{Kind: model.Type_KIND_TEXT}
			}
		}
		field, err := b.addField(at, name, s.label+"[]", t, presence)
		if err != nil {
			return err
		}
		s.fields = append(s.fields, field)
	}
	return nil
}

func (b *schemaBuilder) addLeaf(at schemaPlace, s *shredder, element pq.SchemaElement) error {
	if digits := decimalPrecision(s.typ); s.kind == model.Type_KIND_DECIMAL && digits > types.MaxPrecision {
		return format.Errorf("the column %q needs %d digits, and a decimal in Parquet may have %d: make it float or text with --types",
			s.label, digits, types.MaxPrecision)
	}
	if len(b.leaves) == row.MaxColumns {
		return format.Errorf("with %q, the Parquet output would have more than %d columns and nested fields: choose some with --columns",
			s.label, row.MaxColumns)
	}
	describeLeaf(&element, s.typ)
	b.elements = append(b.elements, element)
	s.chunk = newChunkWriter(&element, at, s.typ.GetUnsigned())
	b.leaves = append(b.leaves, s.chunk)
	return nil
}

// describeLeaf sets the physical and the logical type, and for old readers the converted type if there is one.
func describeLeaf(e *pq.SchemaElement, t *model.Type) {
	e.Type.Set(pq.Int32)
	switch t.GetKind() {
	case model.Type_KIND_BOOL:
		e.Type.Set(pq.Boolean)
	case model.Type_KIND_INT:
		describeInt(e, t)
	case model.Type_KIND_DECIMAL:
		describeDecimal(e, t)
	case model.Type_KIND_FLOAT:
		e.Type.Set(pq.Double)
		if t.Bits == 32 {
			e.Type.Set(pq.Float)
		}
	case model.Type_KIND_TEXT:
		e.Type.Set(pq.ByteArray)
		annotate(e, &pq.StringType{}, deprecated.UTF8)
	case model.Type_KIND_BYTES:
		e.Type.Set(pq.ByteArray)
	case model.Type_KIND_DATE:
		annotate(e, &pq.DateType{}, deprecated.Date)
	case model.Type_KIND_TIME:
		unit, _ := writtenTimeUnit(t)
		e.LogicalType.Value = &pq.TimeType{Unit: pq.TimeUnit{Value: unit}}
		if t.Scale != 3 {
			e.Type.Set(pq.Int64)
		}
	case model.Type_KIND_TIMESTAMP:
		unit, _ := writtenTimeUnit(t)
		e.Type.Set(pq.Int64)
		e.LogicalType.Value = &pq.TimestampType{IsAdjustedToUTC: t.Utc, Unit: pq.TimeUnit{Value: unit}}
		if converted, exists := convertedInstants[t.Scale]; exists && t.Utc {
			e.ConvertedType.Set(converted)
		}
	default:
		e.LogicalType.Value = &pq.NullType{}
	}
}

var (
	convertedInstants = map[int32]deprecated.ConvertedType{3: deprecated.TimestampMillis, 6: deprecated.TimestampMicros}
	convertedSigned   = map[int32]deprecated.ConvertedType{8: deprecated.Int8, 16: deprecated.Int16, 32: deprecated.Int32, 64: deprecated.Int64}
	convertedUnsigned = map[int32]deprecated.ConvertedType{8: deprecated.Uint8, 16: deprecated.Uint16, 32: deprecated.Uint32, 64: deprecated.Uint64}
)

func describeInt(e *pq.SchemaElement, t *model.Type) {
	size := cmp.Or(t.Bits, 64)
	if size == 64 {
		e.Type.Set(pq.Int64)
	}
	converted := convertedSigned[size]
	if t.Unsigned {
		converted = convertedUnsigned[size]
	}
	annotate(e, &pq.IntType{BitWidth: int8(size), IsSigned: !t.Unsigned}, converted)
}

func describeDecimal(e *pq.SchemaElement, t *model.Type) {
	precision := decimalPrecision(t)
	switch {
	case precision > 38:
		// Fewer bytes might do, but DuckDB 1.5 gets such a number wrong unless it has whole words of eight.
		e.Type.Set(pq.FixedLenByteArray)
		e.TypeLength.Set(32)
	case precision > 18:
		e.Type.Set(pq.FixedLenByteArray)
		e.TypeLength.Set(16)
	case precision > 9:
		e.Type.Set(pq.Int64)
	}
	annotate(e, &pq.DecimalType{Precision: precision, Scale: t.Scale}, deprecated.Decimal)
	e.Precision.Set(precision)
	e.Scale.Set(t.Scale)
}

func decimalPrecision(t *model.Type) int32 { return max(t.GetPrecision(), t.GetScale(), 1) }

// writtenTimeUnit returns the unit of a time or a timestamp, and its length in nanoseconds.
func writtenTimeUnit(t *model.Type) (pq.TimeUnitValue, int64) {
	switch t.Scale {
	case 3:
		return &pq.MilliSeconds{}, 1e6
	case 9:
		return &pq.NanoSeconds{}, 1
	}
	return &pq.MicroSeconds{}, 1e3
}

func annotate(e *pq.SchemaElement, logical pq.LogicalTypeValue, converted deprecated.ConvertedType) {
	e.LogicalType.Value = logical
	e.ConvertedType.Set(converted)
}
