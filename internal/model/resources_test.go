package model

import (
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
)

func resources(t *testing.T, text string) *Resources {
	t.Helper()
	r, err := ParseResources(text)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestResourcesAreReadAndWritten(t *testing.T) {
	for text, want := range map[string]string{
		"":                                     "",
		"gpu=0":                                "",
		"ssd, gpu=2,a100,cores=4, memory=8GiB": "memory=8GiB,cores=4,gpu=2,a100,ssd",
		"memory=1.5GiB":                        "memory=1536MiB",
		"memory=8G":                            "memory=8GB",
		"memory=1234567891":                    "memory=1234567891B",
	} {
		r := resources(t, text)
		if r.Text() != want || r.Check() != nil || r.IsZero() != (want == "") {
			t.Errorf("%q became %q (%v), want %q", text, r.Text(), r.Check(), want)
		}
	}
	if got := resources(t, "memory=8321499136").Rounded(); got != "memory=7936MiB" {
		t.Error(got)
	}
	if got := resources(t, "memory=8321499137").Rounded(); got != "memory=7.7GiB" {
		t.Error(got)
	}
}

func TestBadResourcesAreExplained(t *testing.T) {
	for text, want := range map[string]string{
		"gpu":          "as in gpu=1",
		"gpus=1":       "called gpu",
		"mem=1GiB":     "called memory",
		"memory=8":     "with its unit",
		"memory=1,5GB": "with its unit",
		"cores=0":      "from 1",
		"gpu=0.5":      "whole number",
		"gpu=1,gpu=2":  "twice",
		"zone=eu":      "a label has no value",
		"ssd,":         "want an amount",
		"a\x1b[0m":     `"a\x1b[0m"`,
	} {
		_, err := ParseResources(text)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
	for _, r := range []*Resources{{Gpus: -1}, {Memory: -1 << 30}, {Labels: []string{"b", "a"}}, {Labels: []string{"a,b"}}, {Labels: []string{""}}} {
		if r.Check() == nil {
			t.Errorf("%v passed", r)
		}
	}
}

func TestResourceArithmetic(t *testing.T) {
	offers, needs := resources(t, "memory=8GiB,cores=2,gpu=1,ssd"), resources(t, "memory=5GiB,gpu=1,ssd")
	var nothing *Resources
	if !needs.Fits(offers) || !nothing.Fits(nil) || needs.Fits(nil) || needs.Fits(offers.Minus(needs)) || resources(t, "hdd").Fits(offers) {
		t.Error("Fits is wrong")
	}
	if !proto.Equal(offers.Minus(needs).Plus(needs), offers) {
		t.Error("Plus does not undo Minus")
	}
	larger := needs.Max(resources(t, "memory=9GiB,cores=1,hdd"))
	if larger.Text() != "memory=9GiB,cores=1,gpu=1,hdd,ssd" || larger.Unmet(offers).Text() != "memory=9GiB,hdd" {
		t.Error(larger.Text(), larger.Unmet(offers).Text())
	}
}
