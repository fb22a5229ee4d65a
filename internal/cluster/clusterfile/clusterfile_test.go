package clusterfile

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/sheaf-mr/sheaf/internal/cluster/pki"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/system/yamlfile"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func three() []*model.Member {
	return testkit.Must(ParseMembers([]string{"c1=host1:7070", "007=[::1]:7070", "no=[::1]:7072"}))
}

func TestParseMembersRefuses(t *testing.T) {
	for args, want := range map[string]string{
		"":                                   "1, 3 or 5 coordinators, not 0",
		"a=h:1 b=i:1":                        "1, 3 or 5 coordinators, not 2",
		"h:7070":                             "is not NAME=HOST:PORT",
		"=h:7070":                            "cannot be a coordinator's name",
		"../a=h:7070":                        "cannot be a coordinator's name",
		"Worker=h:7070":                      "worker.yaml is another",
		"authority=h:7070":                   "authority.yaml is another",
		"a=h":                                "is not HOST:PORT",
		"a=https://h:7070":                   "is not HOST:PORT",
		"a=h:0":                              "needs a port",
		"a=h:65535":                          "needs a port",
		"a=:7070":                            "needs a host",
		"a=0.0.0.0:7070":                     "needs a host",
		"a=h,i:7070":                         "needs a host",
		"a=h:1 A=i:1 c=j:1":                  "two coordinators are named A",
		"a=h:1 b=H:1 c=j:1":                  "a and b are both at H:1",
		"a=h:8 b=i:8 c=h:7":                  "a and c would both use port 8",
		"a=localhost:1 b=127.0.0.1:2 c=j:99": "a and b would both use port 2",
	} {
		if _, err := ParseMembers(strings.Fields(args)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, want %q", args, err, want)
		}
	}
}

func TestInitWritesFilesThatLoad(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "conf")
	written := testkit.Must(Init(dir, three(), DefaultTTL))
	issuer := testkit.Must(LoadIssuer(dir))
	calls, raft := issuer.Calls, issuer.Raft
	var got []string
	for _, path := range written {
		if mode := testkit.Must(os.Stat(path)).Mode(); mode != 0o600 {
			t.Errorf("%s has mode %v", path, mode)
		}
		if filepath.Base(path) == "authority.yaml" {
			continue
		}
		f := testkit.Must(Load(path))
		got = append(got, fmt.Sprint(filepath.Base(path), " ", f.Name, " ", f.Role, " ", f.Raft != nil, " ", f.Coordinators[2].Address))
		text := string(testkit.Must(os.ReadFile(path)))
		for _, a := range []*pki.Authority{calls, raft} {
			if strings.Contains(text, strings.Split(string(a.PEM.Key), "\n")[2]) {
				t.Errorf("%s holds an authority's key", path)
			}
		}
		if f.Calls.CheckTime(time.Now().Add(-59*time.Minute)) != nil || f.Calls.CheckTime(time.Now().Add(-61*time.Minute)) == nil {
			t.Errorf("%s is valid from %v, not from an hour ago", path, f.Calls.Starts)
		}
	}
	want := []string{
		"c1.yaml c1 coordinator true [::1]:7072", "007.yaml 007 coordinator true [::1]:7072", "no.yaml no coordinator true [::1]:7072",
		"worker.yaml worker worker false [::1]:7072", "client.yaml client client false [::1]:7072", "admin.yaml admin admin false [::1]:7072",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestInitNeverOverwrites(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "admin.yaml")
	if err := os.WriteFile(path, []byte("mine"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Init(dir, three(), DefaultTTL); !strings.Contains(fmt.Sprint(err), path+" already exists") {
		t.Errorf("got %v", err)
	}
	if left := testkit.Must(os.ReadDir(dir)); len(left) != 1 || string(testkit.Must(os.ReadFile(path))) != "mine" {
		t.Errorf("left %v", left)
	}
}

func TestLoad(t *testing.T) {
	dir, otherDir := t.TempDir(), t.TempDir()
	testkit.Must(Init(dir, three(), DefaultTTL))
	testkit.Must(Init(otherDir, three(), DefaultTTL))
	file := func(name string) string { return string(testkit.Must(os.ReadFile(filepath.Join(dir, name+".yaml")))) }
	good, own := file("worker"), testkit.Must(Load(filepath.Join(dir, "worker.yaml"))).Calls.PEM
	foreign := testkit.Must(Load(filepath.Join(otherDir, "worker.yaml"))).Calls.PEM
	calls := testkit.Must(LoadIssuer(dir)).Calls
	expired := testkit.Must(calls.Issue("worker", pki.Worker, time.Now().Add(-time.Minute))).PEM

	edit := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(good) }
	block := func(pem []byte) string { return strings.ReplaceAll(strings.TrimSpace(string(pem)), "\n", "\n  ") }
	at := func(text string) string {
		return fmt.Sprintf("line %d: ", 1+strings.Count(good[:strings.Index(good, text)], "\n"))
	}
	for name, c := range map[string]struct{ text, want string }{
		"CRLF and BOM":    {"\ufeff" + edit("\n", "\r\n"), ""},
		"no last newline": {strings.TrimSpace(good), ""},

		"empty":         {"", "is empty"},
		"huge":          {good + strings.Repeat("#", yamlfile.MaxBytes), "over 1 MiB"},
		"a bare key":    {string(own.Key), "is not a cluster file"},
		"binary":        {"\x00\xff", "the file is damaged"},
		"syntax":        {edit("role: worker", "role: a: b"), at("role:") + "mapping values are not allowed"},
		"two documents": {good + "---\n" + good, "a second document"},
		"cut in a key":  {good[:len(good)-60], at("key: |") + "the key is damaged"},
		"cut short":     {good[:strings.Index(good, "key: |")], `the key "key" is missing`},
		"mistyped":      {edit("coordinators:", "coordinator:"), at("coordinators:") + `unknown key "coordinator"`},
		"mistyped deep": {edit("address: host1", "addr: host1"), at("address:") + `unknown key "addr"`},
		"twice":         {good + "name: x\n", `"name" is given twice`},
		"wrong kind":    {edit("name: worker", "name: [worker]"), at("name: worker") + `"name" needs one value`},
		"bad address":   {edit("host1:7070", "host1"), at("address:") + "the address of c1"},
		"newer":         {edit("format: 1", "format: 2\nnovelty: x"), "line 2: the file has format 2, and this sheaf knows 1; upgrade"},
		"no format":     {edit("format: 1\n", ""), `the key "format" is missing`},
		"a client's":    {file("client"), at("role:") + `this file has the role "client", which is the wrong one here; use worker.yaml`},
		"authority's":   {file("authority"), "use worker.yaml"},
		"edited role":   {strings.ReplaceAll(file("client"), ": client", ": worker"), `is for name "client", role "client"`},
		"another key":   {edit(block(own.Key), block(foreign.Key)), at("key: |") + "the key is damaged, or is not the certificate's"},
		"bad authority": {edit(block(own.Authority), "x"), at("authority:") + "the authority's certificate is damaged"},
		"another issuer": {
			edit(block(own.Key), block(foreign.Key), block(own.Certificate), block(foreign.Certificate)),
			at("certificate:") + "the certificate was not issued by this file's authority",
		},
		"expired": {
			edit(block(own.Key), block(expired.Key), block(own.Certificate), block(expired.Certificate)),
			at("certificate:") + "the certificate of worker expired at",
		},
	} {
		path := filepath.Join(t.TempDir(), "file.yaml")
		if err := os.WriteFile(path, []byte(c.text), 0o600); err != nil {
			t.Fatal(err)
		}
		switch f, err := Load(path, pki.Worker); {
		case c.want == "" && (err != nil || string(f.Calls.PEM.Certificate) != string(own.Certificate)):
			t.Errorf("%s: %v", name, err)
		case c.want != "" && (!strings.HasPrefix(fmt.Sprint(err), path) || !strings.Contains(err.Error(), c.want)):
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}
