package types

import (
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// matches takes a want that starts with "!" as parts of the error, separated by "…".
func matches(got string, err error, want string) bool {
	parts, fails := strings.CutPrefix(want, "!")
	if !fails || err == nil {
		return err == nil && got == want
	}
	for part := range strings.SplitSeq(parts, "…") {
		if !strings.Contains(err.Error(), part) {
			return false
		}
	}
	return true
}

func spell(columns []*model.Column) string {
	var items []string
	for _, column := range columns {
		items = append(items, column.Name+"="+String(column.Type))
	}
	return strings.Join(items, ",")
}

func mustParse(t testing.TB, list string) []*model.Column {
	t.Helper()
	columns, err := Parse(list)
	if err != nil {
		t.Fatal(err)
	}
	return columns
}

func TestParse(t *testing.T) {
	const all = "a=bool,b=int,c=int32,d=float,e=float32,f=decimal(12,2),g=text,h=bytes,i=date,j=time,k=timestamp,l=list<list<decimal(76,76)>>"
	for list, want := range map[string]string{
		all: all,
		"":  "",
		" Unit Price = DECIMAL( 5 , 0 ) , user.id = List < Int >,": "Unit Price=decimal(5,0),user.id=list<int>",
		"price (usd=float,a<b=int,x=y=text":                        "price (usd=float,a<b=int,x=y=text",
		"a":                                                        `!--types: "a" is not NAME=TYPE`,
		"a,b=int":                                                  `!"a" is not NAME=TYPE`,
		"=int":                                                     `!is not NAME=TYPE`,
		"a=int,a=text":                                             `!--types names "a" twice`,
		"a=string":                                                 `!--types: column "a": "string" is not a type…text, bytes`,
		"a=":                                                       `!"" is not a type`,
		"a=null":                                                   `!is not a type`,
		"a=decimal":                                                "!write decimal(P,S)",
		"a=decimal(5)":                                             "!write decimal(P,S)",
		"a=decimal(5,2,b=int":                                      `!column "a"…write decimal(P,S)`,
		"a=list<int,b=int":                                         `!column "a"…is not a type`,
		"a=decimal(77,0)":                                          "!from 1 to 76 digits",
		"a=decimal(2,3)":                                           "!from 0 to 2 of its digits",
		"a=" + strings.Repeat("list<", 101) + "int" + strings.Repeat(">", 101): "!only 100 deep",
	} {
		columns, err := Parse(list)
		if !matches(spell(columns), err, want) {
			t.Errorf("%q gives %s, %v; want %s", list, spell(columns), err, want)
		}
	}
}

func TestOnlyTimesAreLeftUnsettled(t *testing.T) {
	for _, column := range mustParse(t, "yes=date,yes2=list<int>,no=time,no2=timestamp,no3=list<timestamp>") {
		if Settled(column.Type) != strings.HasPrefix(column.Name, "yes") {
			t.Errorf("Settled(%s) is wrong", String(column.Type))
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("a=int, b = list<decimal(5,2)>")
	f.Fuzz(func(t *testing.T, list string) {
		columns, err := Parse(list)
		if err != nil {
			return
		}
		for _, column := range columns {
			again, err := ParseType(String(column.Type))
			if err != nil || String(again) != String(column.Type) {
				t.Fatalf("%q: %v", list, err)
			}
		}
	})
}
