// Visits turns a table of purchases into one of visits: a customer's purchases, each within half an hour of the last.
// The input is CSV, JSON Lines or Parquet, with the columns customer, time, price and quantity.
//
//	sheaf run ./examples/visits -i purchases -o visits --format parquet
package main

import (
	"iter"
	"time"

	"github.com/sheaf-mr/sheaf/mr"
	"github.com/sheaf-mr/sheaf/mr/rows"
)

const longestPause = 30 * time.Minute

var job = mr.Job{Name: "visits", Steps: []mr.Step{{
	Input:  rows.Input{Columns: []string{"customer", "time", "price", "quantity"}, Map: readPurchase},
	Output: rows.Output{Key: "customer", ThenBy: "time", Reduce: findVisits},
}}}

func main() { mr.Main(job) }

// readPurchase converts in the map, where an error can name the file and the line.
func readPurchase(t *mr.Task, r rows.Row) error {
	at, err := r.Get("time").Time()
	if err != nil {
		return err
	}
	cents, err := r.Get("price").Decimal(2)
	if err != nil {
		return err
	}
	quantity, err := r.Get("quantity").Int()
	if err != nil {
		return err
	}
	rows.Emit(t, r.Get("customer"), rows.Timestamp("time", at), rows.Decimal("spent", cents*quantity, 2))
	return nil
}

type visit struct {
	start, end       time.Time
	purchases, cents int64
}

func (v visit) emit(t *mr.Task, customer rows.Row) {
	customer.Emit(t, rows.Timestamp("start", v.start), rows.Int("purchases", v.purchases), rows.Decimal("spent", v.cents, 2))
}

func findVisits(t *mr.Task, customer rows.Row, purchases iter.Seq[rows.Row]) error {
	var current visit
	for r := range purchases {
		at, err := r.Get("time").Time()
		if err != nil {
			return err
		}
		cents, err := r.Get("spent").Decimal(2)
		if err != nil {
			return err
		}
		switch {
		case current.purchases == 0:
			current.start = at
		case at.Sub(current.end) > longestPause:
			current.emit(t, customer)
			current = visit{start: at}
		}
		current.end = at
		current.purchases++
		current.cents += cents
	}
	current.emit(t, customer)
	return nil
}
