package parquet

import (
	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// An outputColumn says where one value of each row comes from.
type outputColumn struct {
	// flat is set for a leaf that has one entry in each row, even if it is within structs.
	flat *columnReader
	// nested is set for any other field. With neither, the file lacks the column.
	nested *fieldReader
	// key, if not empty, is the path of the wanted value within a map.
	key string
}

// selectColumns sets up a reader for each leaf that is wanted.
func (r *reader) selectColumns(wanted *model.RowReading) error {
	root := r.footer.root
	if wanted == nil || wanted.AllColumns {
		if err := respell(root, wanted.GetSpellings()); err != nil {
			return err
		}
		r.row.Columns = row.ColumnsOf(&model.Schema{Columns: root.typ.Fields})
		for _, f := range root.fields {
			r.addOutput(f, "")
		}
		return nil
	}
	places, err := row.Match(wanted.Columns, root.names())
	if err != nil {
		return refusal(err.Error())
	}
	r.row.Columns = row.NewColumns(wanted.Columns...)
	r.row.Columns.Types = make([]*model.Type, len(places))
	for i, place := range places {
		f, key, err := findField(root, place)
		if err != nil {
			return refusal(err.Error())
		}
		if f == nil {
			r.outputs = append(r.outputs, outputColumn{})
			continue
		}
		r.row.Columns.Types[i] = row.FieldType(f.typ, key)
		r.addOutput(f, key)
	}
	return nil
}

func respell(root *schemaField, spellings []string) error {
	names := root.names()
	if err := row.Respell(names, spellings); err != nil {
		return refusal(err.Error())
	}
	for i, name := range names {
		root.typ.Fields[i].Name = name
	}
	return nil
}

// findField follows a path down through structs. If it meets a map, it returns that and the rest of the path.
func findField(f *schemaField, place row.Place) (found *schemaField, key string, err error) {
	for place.Column >= 0 {
		f = f.fields[place.Column]
		if place.Field == "" || f.typ.Kind == model.Type_KIND_MAP {
			return f, place.Field, nil
		}
		if f.typ.Kind != model.Type_KIND_STRUCT {
			break
		}
		places, err := row.Match([]string{place.Field}, f.names())
		if err != nil {
			return nil, "", err
		}
		place = places[0]
	}
	return nil, "", nil
}

func (r *reader) addOutput(f *schemaField, key string) {
	out := outputColumn{nested: r.newFieldReader(f), key: key}
	if f.leaf >= 0 {
		out = outputColumn{flat: out.nested.columns[0]}
	}
	r.outputs = append(r.outputs, out)
}

func (r *reader) newFieldReader(f *schemaField) *fieldReader {
	fr := &fieldReader{schemaField: f}
	start := len(r.columns)
	if f.leaf >= 0 {
		r.columns = append(r.columns, &columnReader{
			leaf:      f,
			shared:    &r.shared,
			stream:    chunkStream{fetcher: &r.fetcher, budget: &r.shared.budget},
			converter: valueConverter{layout: f.layout, shared: &r.shared},
		})
	}
	for _, child := range f.fields {
		fr.children = append(fr.children, r.newFieldReader(child))
	}
	fr.columns = r.columns[start:]
	return fr
}
