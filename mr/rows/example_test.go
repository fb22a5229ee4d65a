package rows_test

import (
	"bytes"
	"context"
	"fmt"
	"iter"

	"github.com/sheaf-mr/sheaf/mr"
	"github.com/sheaf-mr/sheaf/mr/mrtest"
	"github.com/sheaf-mr/sheaf/mr/rows"
)

var sales = map[string]string{"sales.csv": `region,product,price,quantity
north,oats,2.50,4
south,rye,0.10,3
north,rye,0.1,10
`}

// show prints a job's result, or its error.
func show(config mrtest.Config, steps ...mr.Step) {
	result, err := mrtest.Run(context.Background(), mr.Job{Name: "example", Steps: steps}, config)
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Print(result.Output())
}

// The map adds a column, and Sheaf sums it by region.
func Example() {
	addRevenue := func(t *mr.Task, r rows.Row) error {
		cents, err := r.Get("price").Decimal(2)
		if err != nil {
			return err
		}
		quantity, err := r.Get("quantity").Int()
		if err != nil {
			return err
		}
		r.Emit(t, rows.Decimal("revenue", cents*quantity, 2))
		return nil
	}
	show(mrtest.Config{Input: sales}, mr.Step{
		Input:  rows.Input{Columns: []string{"region", "price", "quantity"}, Map: addRevenue},
		Output: rows.Output{Key: "region", Aggregate: "count,sum(revenue)"},
	})
	// Output:
	// region,count,sum_revenue
	// north,2,11.00
	// south,1,0.30
}

// Without an Output, a map on rows emits pairs like any other.
func ExampleInput() {
	countTags := func(t *mr.Task, r rows.Row) error {
		for tag := range r.Get("post.tags").Elements() {
			t.EmitInt(tag.Bytes(), 1)
		}
		return nil
	}
	posts := `{"post": {"tags": ["go", "etcd"]}}
{"post": {}}
{"post": {"tags": ["go"]}}
`
	show(mrtest.Config{Input: map[string]string{"posts.jsonl": posts}}, mr.Step{
		Input:  rows.Input{Columns: []string{"post.tags"}, Map: countTags},
		Reduce: mr.Sum,
	})
	// Output:
	// etcd	1
	// go	2
}

// A map on lines makes rows, and a second step ranks their totals.
func ExampleEmit() {
	parse := func(t *mr.Task, rec mr.Record) error {
		method, path, _ := bytes.Cut(rec.Value, []byte(" "))
		rows.Emit(t, rows.Text("path", path), rows.Bool("write", string(method) != "GET"))
		return nil
	}
	show(mrtest.Config{Input: map[string]string{"access.log": "GET /a\nPUT /b\nGET /c\nPUT /b\n"}, Format: "jsonl"},
		mr.Step{Map: parse, Output: rows.Output{Key: "path,write", Aggregate: "hits=count"}},
		mr.Step{Output: rows.Output{ThenBy: "hits:r", Top: 1}},
	)
	// Output:
	// {"path":"/b","write":true,"hits":2}
}

// A filter that changes one column and keeps the rest.
func ExampleRow_Emit() {
	keepNorth := func(t *mr.Task, r rows.Row) error {
		if string(r.Get("region").Bytes()) == "north" {
			r.Emit(t, rows.Text("region", "N"))
		}
		return nil
	}
	show(mrtest.Config{Input: sales}, mr.Step{
		Input:  rows.Input{Columns: []string{"region"}, AllColumns: true, Map: keepNorth},
		Output: rows.Output{},
	})
	// Output:
	// region,product,price,quantity
	// N,oats,2.50,4
	// N,rye,0.1,10
}

// A reduce lists each region's products, by quantity.
func ExampleOutput() {
	listProducts := func(t *mr.Task, key rows.Row, group iter.Seq[rows.Row]) error {
		var products []rows.Value
		for r := range group {
			products = append(products, r.Get("product").Clone())
		}
		key.Emit(t, rows.List("products", products...))
		return nil
	}
	show(mrtest.Config{Input: sales, Format: "jsonl"}, mr.Step{
		Output: rows.Output{Key: "region", ThenBy: "quantity:nr", Reduce: listProducts},
	})
	// Output:
	// {"region":"north","products":["rye","oats"]}
	// {"region":"south","products":["rye"]}
}

// A value is never rounded to fit.
func ExampleValue_Int() {
	wholePrice := func(_ *mr.Task, r rows.Row) error {
		_, err := r.Get("price").Int()
		return err
	}
	show(mrtest.Config{Input: sales}, mr.Step{Input: rows.Input{Columns: []string{"price"}, Map: wholePrice}})
	// Output:
	// the column "price": cannot convert "2.50" to int: it has a fraction, at sales.csv:2
}
