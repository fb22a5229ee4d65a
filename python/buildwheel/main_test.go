package main

import "testing"

func TestVersionsAreSpeltAsPythonRequires(t *testing.T) {
	for goVersion, want := range map[string]string{
		"1.2.0":                             "1.2.0",
		"1.2.0+dirty":                       "1.2.0+dirty",
		"1.2.0-rc.1":                        "1.2.0rc1",
		"1.2.0-beta2":                       "1.2.0b2",
		"0.0.0-20260105101500-0123456789ab": "0.0.0.dev20260105101500+0123456789ab",
		"1.2.1-0.20260105101500-0123456789ab+dirty": "1.2.1.dev20260105101500+0123456789ab.dirty",
		"1.2.0-rc.1.0.20260105101500-0123456789ab":  "1.2.0rc1.post0.dev20260105101500+0123456789ab",
		"1.2.0-nightly": "",
	} {
		got, err := pythonVersion(goVersion)
		if got != want || (err != nil) != (want == "") {
			t.Errorf("%s became %q (%v), want %q", goVersion, got, err, want)
		}
	}
}
