package types

import "testing"

func TestSpellingsOfANameAreOneColumnUnlessARowHasBoth(t *testing.T) {
	for texts, want := range map[string]string{
		`{"id":1,"n":true} {"ID":2.5}`:            "id=float,n=bool",
		`{"u":{"a":1}} {"U":{"b":true}}`:          "u=struct<a:int,b:bool>",
		`{"id":1} {"ID":"x"} {"id":2,"ID":"y"}`:   "id=int,ID=text",
		`{"id":1,"ID":"x"} {"Id":true} {"id":10}`: "id=int,ID=text,Id=bool",
	} {
		checkLearnt(t, withTypes(), jsonRows(t, texts), want)
	}
}
