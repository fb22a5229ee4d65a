package chain

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/client/plan/graph"
	"github.com/sheaf-mr/sheaf/internal/engine/format"
	_ "github.com/sheaf-mr/sheaf/internal/engine/format/tables"
	"github.com/sheaf-mr/sheaf/internal/engine/row/types"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// tables are what inspecting some files has found.
var tables = map[string]*format.Inspection{
	"sales.csv":  typed("region=text,amount=text,customer=text"),
	"more.csv":   {Schema: textColumns(" Region", "amount", "note"), Known: format.ColumnTypes},
	"odd.csv":    {Schema: textColumns("a", "2024", "x:n", "p,q", "k", "K"), Known: format.ColumnTypes},
	"people.csv": typed("id=text,segment=text,age=text"),
	"both.csv":   typed("customer=text,region=text,segment=text"),
	"ids.pq":     typed("id=int,day=date,price=decimal(5,1)"),
	"fine.pq":    typed("price=decimal(10,4),id=text"),
	"log.json":   {Schema: model.SchemaOf("user", "url")},
	"who.json":   {Schema: model.SchemaOf("id", "name")},
}

func typed(list string) *format.Inspection {
	return &format.Inspection{Schema: &model.Schema{Columns: testkit.Must(types.Parse(list))}, Known: format.ColumnTypes}
}

func textColumns(names ...string) *model.Schema {
	schema := model.SchemaOf(names...)
	for _, c := range schema.Columns {
		c.Type = &model.Type{Kind: model.Type_KIND_TEXT}
	}
	return schema
}

// jobs are the shapes of Go jobs.
var jobs = map[string]*model.Description{
	"lines":  {Steps: []*model.StepShape{{}}},
	"filter": {HasTableFormats: true, Steps: []*model.StepShape{{MapOnly: true, ReadsRows: true, Columns: []string{"url"}, AllColumns: true, WritesRows: true}}},
	"parse":  {HasTableFormats: true, Steps: []*model.StepShape{{MapOnly: true, WritesRows: true}}},
	"rank": {HasTableFormats: true, Steps: []*model.StepShape{
		{ReadsRows: true, Columns: []string{"amount"}, WritesRows: true, Key: "k", Aggregate: "n=count"},
		{ReadsRows: true, WritesRows: true, ThenBy: "n:r", Top: 3},
	}},
	"sessions": {HasTableFormats: true, Steps: []*model.StepShape{{ReadsRows: true, WritesRows: true, Key: "user", ReducesRows: true}}},
}

func inputOf(paths string, rows bool) *graph.Input {
	in := &graph.Input{Name: paths, Rows: rows}
	for path := range strings.SplitSeq(paths, "+") {
		if found := tables[path]; found != nil {
			in.Files = append(in.Files, graph.File{Path: path, Inspection: found})
		}
	}
	return in
}

// stepOf reads words such as key=region. format= goes to the job.
func stepOf(t *testing.T, words string, outputFormat *string) *Step {
	s := &Step{Settings: &model.Step{}, Program: &model.Description{Name: "command", Steps: []*model.StepShape{{}}}}
	texts := map[string]*string{
		"key": &s.Settings.Key, "then-by": &s.Settings.ThenBy, "aggregate": &s.Settings.Aggregate, "format": outputFormat,
		"mapper": &s.Settings.Mapper, "combiner": &s.Settings.Combiner, "reducer": &s.Settings.Reducer, "builtin": &s.Settings.Builtin,
		"columns": &s.Table.Columns, "types": &s.Table.Types, "output-columns": &s.Table.OutputColumns, "on": &s.Table.On, "how": &s.Table.How,
	}
	for word := range strings.FieldsSeq(words) {
		switch flag, value, _ := strings.Cut(word, "="); flag {
		case "top":
			s.Settings.Top = int64(testkit.Must(strconv.Atoi(value)))
		case "reducers":
			s.Reducers = new(testkit.Must(strconv.Atoi(value)))
		case "total-order":
			s.Settings.TotalOrder = true
		case "join":
			s.Table.Join, s.Joined = []string{value}, inputOf(value, true)
		case "job":
			s.Settings.Binary, s.Program = value, jobs[value]
			s.Program.Name = value
		default:
			if texts[flag] == nil {
				t.Fatalf("no flag %q", flag)
			}
			*texts[flag] = value
		}
	}
	return s
}

// build takes the input's files, joined by +, and then the steps' flags, with | between steps.
func build(t *testing.T, job string) (*graph.Graph, error) {
	return buildWith(t, &graph.Builder{}, job)
}

func buildWith(t *testing.T, b *graph.Builder, job string) (*graph.Graph, error) {
	paths, flags, _ := strings.Cut(job, " ")
	var steps []*Step
	var outputFormat string
	for words := range strings.SplitSeq(flags, "|") {
		steps = append(steps, stepOf(t, words, &outputFormat))
	}
	c, err := Parse(steps, "", outputFormat)
	if err != nil {
		return nil, err
	}
	to := format.TableNamed(cmp.Or(outputFormat, "csv")).Info()
	outputs, err := c.Build(b, inputOf(paths, c.RowsBecause != ""), graph.Output{Format: to})
	if err != nil {
		return nil, err
	}
	return b.Write(outputs...)
}

// outline writes a step as NAME SOURCES SETTINGS /REDUCERS. A source is in or a step's number, with its columns if it is
// rows: * for all, and !N after one that is required column N. A key has ~ if text may equal an integer.
func outline(s *graph.Step) string {
	words := []string{s.Name}
	add := func(when bool, format string, args ...any) {
		if when {
			words = append(words, fmt.Sprintf(format, args...))
		}
	}
	for _, source := range s.Sources {
		add(true, "%s%s", cmp.Or(strings.TrimPrefix(fmt.Sprint(source.Step), "0"), "in"), outlineRows(source.Rows))
		add(source.Whole, "whole")
	}
	add(s.ColumnsFrom > 0, "as=%d", s.ColumnsFrom)
	add(s.Describing.GetTypes(), "types")
	add(s.Key+s.ThenBy+s.Aggregate != "", "lines=%s;%s;%s", s.Key, s.ThenBy, s.Aggregate)
	add(s.OutputColumns != nil, "output=%s", outlineSchema(s.OutputColumns))
	g := s.Grouping
	add(g != nil, "key=%s", outlineKey(g.GetKey()))
	add(len(g.GetThenBy()) > 0, "then=%s", outlineKey(g.GetThenBy()))
	add(len(g.GetRequired()) > 0, "emits=%s", strings.Join(slices.Sorted(maps.Keys(g.GetRequired())), ","))
	for _, a := range g.GetAggregates() {
		add(true, "%s(%s)", a.Name, a.Column)
		add(a.AsText, "as-text")
	}
	add(g.GetFirst(), "first")
	add(g.GetJoin() != nil, "right=%s keeps=%s", outlineKey(g.GetJoin().GetRightKey()), strings.Join(g.GetJoin().GetColumns(), ","))
	add(s.Top > 0, "top=%d", s.Top)
	add(s.TotalOrder, "total")
	add(true, "/%d", s.Reducers)
	return strings.Join(words, " ")
}

func outlineRows(rows *model.RowReading) string {
	if rows == nil {
		return ""
	}
	names := slices.Clone(rows.Columns)
	if rows.AllColumns {
		names = append([]string{"*"}, rows.Spellings...)
	}
	for i, name := range names {
		if index, required := rows.Required[name]; required {
			names[i] += fmt.Sprint("!", index)
		}
	}
	if len(rows.Types) > 0 {
		names = append(names, "cast:"+outlineSchema(&model.Schema{Columns: rows.Types}))
	}
	if rows.NeedsUtf8 {
		names = append(names, "utf8")
	}
	return "[" + strings.Join(names, ",") + "]"
}

func outlineKey(key []*model.SortColumn) string {
	var names []string
	for _, c := range key {
		marks := map[bool]string{c.Numeric: ":n"}[true] + map[bool]string{c.Reverse: ":r"}[true] + map[bool]string{c.TextEqualsInteger: "~"}[true]
		names = append(names, c.Name+marks)
	}
	return strings.Join(names, ",")
}

func outlineSchema(schema *model.Schema) string {
	names := schema.Names()
	for i, c := range schema.GetColumns() {
		if c.Type != nil {
			names[i] += "=" + types.String(c.Type)
		}
	}
	return strings.Join(names, ",")
}

func TestSteps(t *testing.T) {
	const sales = "in[region,amount,customer]"
	// After the steps come the parts' columns if they are known, and any warnings.
	for job, want := range map[string]string{
		// Lines stay lines, and have no sources.
		"sales.csv aggregate=count key=1":                                                     "command lines=1;;count /1",
		"sales.csv top=3 key=1 then-by=2nr":                                                   "top 3 of each 1 by 2nr lines=1;2nr; top=3 /1",
		"sales.csv mapper=m | reducer=r":                                                      "command /1 | command /2",
		"sales.csv top=3 then-by=2n reducers=4":                                               "top 3 by 2n lines=;2n; top=3 /1 | with no --key all records are one group, so there is one part, and not the 4 of --reducers",
		"a.txt output-columns=a,b format=csv":                                                 "convert output=a,b /0 | a,b",
		"a.txt mapper=m reducer=r key=2 output-columns=a":                                     "command lines=2;; output=a /2 | a",
		"a.txt mapper=m output-columns=a,b types=b=int key=1 aggregate=max(b) format=parquet": "command output=a,b=int key=a max_b(b) /1 | a=text,max_b=int",

		// Keys.
		"sales.csv key=region then-by=amount:nr top=10":    "top " + sales + " key=region then=amount:n:r top=10 /1 | region,amount,customer",
		"sales.csv columns=amount,region key=2 then-by=1n": "sort in[amount,region] key=region then=amount:n /1 | amount,region",
		"sales.csv then-by=amount:n reducers=3":            "sort " + sales + " key=amount:n total /3 | region,amount,customer",
		"sales.csv columns=amount,region reducer=r":        "command in[amount,region] key=amount /2",
		"sales.csv key=REGION aggregate=first":             "first in[REGION,amount,customer] key=REGION first /1 | REGION,amount,customer",
		`odd.csv key=2024,x:n,"p,q":r,K aggregate=count`:   "aggregate in[2024,x:n,p,q,K] key=2024,x:n,p,q:r,K count() /1 | 2024,x:n,p,q,K,count",
		"sales.csv builtin=sort format=csv":                "sort " + sales + " key=region,amount,customer total /1 | region,amount,customer",

		// Maps alone, and the number of parts.
		"sales.csv format=csv":                               "copy " + sales + " /0 | region,amount,customer",
		"sales.csv format=csv reducers=1":                    "sort " + sales + " key= /1 | region,amount,customer",
		"sales.csv format=csv reducers=3":                    "sort " + sales + " key=region /3 | region,amount,customer",
		"sales.csv columns=amount mapper=m key=1n":           "command in[amount] lines=1n;; /1",
		"sales.csv columns=amount mapper=m output-columns=x": "command in[amount] output=x /0 | x",

		// Aggregates.
		"sales.csv key=region aggregate=count,r=sum(amount),avg(Amount),count(customer)": "aggregate " + sales +
			" key=region count() r(amount) mean_Amount(amount) count_customer(customer) /1 | region,count,r,mean_Amount,count_customer",
		"sales.csv aggregate=count format=csv": "aggregate in[] key= count() /1 | count",
		"sales.csv aggregate=min(region),mean(amount) types=region=text,customer=int format=parquet": "aggregate in[region,amount,cast:region=text,utf8] key= " +
			"min_region(region) as-text mean_amount(amount) /1 | min_region=text,mean_amount=float",
		"sales.csv key=region aggregate=sum(amount) format=parquet reducers=3": "aggregate in[region,amount,utf8] key=region sum_amount(amount) /3 | " +
			"learn columns 1[region,sum_amount] types /1 | write 1[region,sum_amount] whole as=2 /0",
		"sales.csv key=region aggregate=n=count | then-by=n:r top=1": "aggregate in[region] key=region n() /1 | top 1[region,n] key= then=n:r top=1 /1 | region,n",

		// Several files.
		"sales.csv+more.csv format=csv": "copy in[region,amount,customer,note] /0 | region,amount,customer,note",
		"sales.csv+more.csv columns=note,region,customer": "copy in[note,region,customer] /0 | note,region,customer | " +
			`sales.csv has no column "note", so it is null there | more.csv has no column "customer", so it is null there`,
		"ids.pq+fine.pq columns=price format=parquet": "copy in[price,utf8] /0 | price=decimal(10,4)",
		"ids.pq+fine.pq key=id aggregate=count":       "aggregate in[id] key=id~ count() /1 | id,count",
		"ids.pq+fine.pq columns=id format=parquet":    "learn columns in[id,utf8] types /1 | copy in[id,utf8] as=1 /0",

		// Unknown columns.
		"log.json format=jsonl":                                      "copy in[*,utf8] /0",
		"log.json key=url aggregate=first":                           "learn columns in[*,url!0] /1 | first in[*,url!0] as=1 key=url~ first /1",
		"log.json key=url format=jsonl":                              "sort in[*,url!0,utf8] key=url /1",
		"log.json types=url=text reducer=r":                          "learn columns in[*,url!0,user!1,cast:url=text] /1 | command in[*,url!0,user!1,cast:url=text] as=1 key=user~ /2",
		"log.json columns=user.id,t then-by=2n reducer=r":            "command in[user.id!0,t!1] key=user.id~ then=t:n /2",
		"log.json key=url aggregate=count total-order reducers=2":    "aggregate in[url!0] key=url~ count() /2 | sort 1[url,count] key=url total /2 | url,count",
		"log.json key=url types=url=int aggregate=count total-order": "aggregate in[url!0,cast:url=int] key=url count() total /1 | url,count",

		// Joins.
		"sales.csv join=people.csv on=customer=id how=left reducers=2": "join " + sales + " in[id,segment,age] key=customer right=id keeps=region,amount,customer,segment,age /2 | " +
			"region,amount,customer,segment,age",
		"sales.csv join=people.csv on=customer=id key=segment aggregate=sum(amount) reducers=2": "join in[customer,amount] in[id,segment] key=customer right=id keeps=segment,amount /1 | " +
			"aggregate 1[segment,amount] key=segment sum_amount(amount) /2 | segment,sum_amount",
		"sales.csv join=both.csv on=customer columns=segment,customer":         "join in[customer] in[customer,segment] key=customer right=customer keeps=segment,customer /1 | segment,customer",
		"sales.csv join=both.csv on=customer how=anti":                         "join " + sales + " in[customer] key=customer right=customer keeps=region,amount,customer /1 | region,amount,customer",
		"sales.csv join=ids.pq on=customer=id columns=day":                     "join in[customer] in[id,day] key=customer~ right=id~ keeps=day /1 | day",
		"sales.csv join=ids.pq on=customer=day types=customer=date columns=id": "join in[customer,cast:customer=date] in[day,id] key=customer right=day keeps=id /1 | id",
		"log.json join=who.json on=id columns=url,name,id":                     "join in[id!0,url!1,name!2] in[id!3,url!1,name!2] key=id~ right=id~ keeps=url,name,id /1 | url,name,id",
		"log.json join=people.csv on=id columns=url,age":                       "join in[id!0,url!1,age] in[id,age] key=id~ right=id~ keeps=url,age /1 | url,age",
		"log.json join=people.csv on=id":                                       "join in[*,id!0] in[id,segment,age] key=id~ right=id~ keeps= /1 | learn columns 1[*] /1 | write 1[*] whole as=2 /0",
		"a.txt mapper=m output-columns=id | join=people.csv on=id columns=age": "command in output=id /0 | join 1[id] in[id,age] key=id right=id keeps=age /1 | age",

		// Go jobs.
		"sales.csv job=lines columns=amount output-columns=x reducers=2": "read in[amount] /0 | lines 1[amount] output=x /2 | write 2[x] whole /0 | x",
		"a.txt job=lines output-columns=x,y key=x top=1":                 "lines output=x,y /1 | top 1[x,y] key=x top=1 /1 | x,y",
		"log.json job=filter format=jsonl":                               "filter in[*,url!0] /0",
		"a.txt job=parse key=k aggregate=count format=csv":               "parse key=k~ emits=k count() /1 | k,count",
		"log.json job=sessions total-order format=jsonl":                 "sessions in[*] key=user~ emits=user total /1",
		"sales.csv job=rank top=5 format=jsonl":                          "rank in[amount] key=k~ emits=k n() /1 | rank 1[k,n] key= then=n:r emits=n top=5 /1",
	} {
		g, err := build(t, job)
		if err != nil {
			t.Errorf("%s: %v", job, err)
			continue
		}
		var got []string
		for _, s := range g.Steps {
			got = append(got, outline(s))
		}
		if g.Writing.Columns != nil {
			got = append(got, outlineSchema(g.Writing.Columns))
		}
		if got := strings.Join(append(got, g.Warnings...), " | "); got != want {
			t.Errorf("%s:\n got %s\nwant %s", job, got, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for job, want := range map[string]string{
		"sales.csv key=regoin":                                                       `--key names the column "regoin", which sales.csv does not have: it has "region", "amount", "customer"`,
		"sales.csv key=region.code":                                                  `"region.code", which sales.csv does not have`,
		"sales.csv types=nope=int":                                                   `--types names the column "nope"`,
		"sales.csv columns=amount key=region":                                        `"region", which is not among those that are read: "amount"`,
		"sales.csv columns=amount,Amount":                                            `names the column "amount" twice`,
		"sales.csv columns=amount key=2":                                             "--key 2: there is no such column",
		"sales.csv columns=a,,b":                                                     "has an empty entry",
		`sales.csv key="a`:                                                           "a quote is not closed",
		"log.json format=csv key=1":                                                  "they have no numbers",
		"log.json format=csv builtin=sort":                                           "sort needs --key or --columns",
		"sales.csv mapper=m key=region":                                              "the mapper writes lines: name their fields with --output-columns",
		"sales.csv mapper=m reducer=r key=a output-columns=a":                        "give the number of a field",
		"sales.csv job=lines aggregate=sum(a)":                                       "lines writes lines",
		"sales.csv mapper=m | columns=a":                                             "--columns is for rows, and this step reads lines",
		"sales.csv mapper=m | job=filter":                                            "filter is for rows",
		"sales.csv mapper=m format=csv":                                              "name their fields with --output-columns",
		"sales.csv columns=amount output-columns=a":                                  "has no command",
		"sales.csv job=parse output-columns=a":                                       "writes rows already",
		"sales.csv job=rank columns=region":                                          "rank takes no --columns",
		"log.json job=sessions key=url":                                              "sessions takes no --key",
		"sales.csv job=filter":                                                       `filter names the column "url"`,
		"sales.csv key=region combiner=c reducer=r":                                  "--combiner is for lines",
		"sales.csv aggregate=count top=1":                                            "either --aggregate or --top",
		"sales.csv reducer=r top=1":                                                  "either --top or --reducer",
		"sales.csv key=region reducer=r aggregate=count":                             "leave out either it",
		"sales.csv key=region aggregate=sum":                                         "as in sum(amount)",
		"sales.csv aggregate=median(amount)":                                         "use count, count(COLUMN)",
		"sales.csv aggregate=count,first":                                            "it stands alone",
		"sales.csv aggregate=count,count":                                            `two columns named "count"`,
		"sales.csv key=region aggregate=region=count":                                `two columns named "region"`,
		"sales.csv aggregate=count then-by=amount":                                   "--then-by cannot change",
		"sales.csv on=a":                                                             "--on needs --join",
		"sales.csv how=left":                                                         "--how needs --join",
		"sales.csv join=people.csv":                                                  "--join needs --on",
		"sales.csv join=people.csv on=id how=outer":                                  "use inner, left or anti",
		"sales.csv join=people.csv on=customer":                                      `"customer", which people.csv does not have`,
		"sales.csv join=people.csv on=customer=id reducers=0":                        "the join needs a reduce stage",
		"sales.csv join=people.csv on=customer=id columns=x":                         "the joined rows do not have",
		"sales.csv join=people.csv on=customer=id types=x=int":                       "neither side of the join has",
		"sales.csv join=both.csv on=customer":                                        `both sales.csv and both.csv have "region"`,
		"sales.csv join=both.csv on=customer columns=region":                         `both sales.csv and both.csv have "region"`,
		"sales.csv join=ids.pq on=customer=day":                                      "never equal: give them one type with --types",
		"sales.csv join=ids.pq on=amount=price":                                      `"amount" is text in sales.csv and "price" is decimal(5,1) in ids.pq`,
		"sales.csv join=people.csv on=customer=id columns=age aggregate=sum(amount)": "which --columns leaves out",
	} {
		if _, err := build(t, job); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %s", job, err, want)
		}
	}
}

func TestNamedColumnsFindTheHeader(t *testing.T) {
	for flags, want := range map[string]string{
		"columns=a,b types=c=int key=2,b then-by=d:nr aggregate=first": "a b c d",
		"key=k aggregate=count,sum(v)":                                 "k v",
		"columns=a mapper=m output-columns=x types=x=int key=x":        "a",
		"join=people.csv on=customer=id key=segment":                   "customer",
	} {
		c := testkit.Must(Parse([]*Step{stepOf(t, flags, new(""))}, "", ""))
		testkit.Equal(t, strings.Join(c.Named(), " "), want)
	}
}

func TestAnIncrementalJobSortsInAStepOfItsOwn(t *testing.T) {
	for _, c := range [][2]string{
		{"text mapper=m reducer=r key=2 total-order reducers=3",
			"m command /0 | r sort lines=2;; total /3"},
		{"text mapper=m total-order reducers=1",
			"m command total /1"},
		{"text mapper=m output-columns=a,b key=b total-order reducers=3",
			"m command output=a,b /0 | sort 1[a,b] key=b total /3"},
		{"ids.pq key=id aggregate=sum(price) total-order reducers=3",
			"aggregate in[id,price] key=id sum_price(price) /3 | sort 1[id,sum_price] key=id total /3"},
		{"ids.pq key=id then-by=price top=2 total-order reducers=3",
			"top in[id,day,price] key=id then=price top=2 /3 | sort 1[id,day,price] key=id then=price total /3"},
		// Its map and its reduce are one step of a Go job.
		{"log.json job=sessions total-order reducers=3",
			"sessions in[*] key=user~ emits=user total /3 | learn columns 1[*] /1 | write 1[*] whole as=2 /0"},
	} {
		job, want := c[0], c[1]
		g, err := buildWith(t, &graph.Builder{Incremental: true}, job)
		testkit.Check(t, err)
		var steps []string
		for _, s := range g.Steps {
			steps = append(steps, strings.TrimSpace(s.Mapper+s.Reducer+" "+outline(s)))
		}
		if got := strings.Join(steps, " | "); got != want {
			t.Errorf("%s:\n got %s\nwant %s", job, got, want)
		}
	}
}
