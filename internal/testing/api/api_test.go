// Package api holds what Sheaf has promised to Go programs, and to whatever stores or sends its messages.
package api

import (
	"flag"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const (
	module   = "github.com/sheaf-mr/sheaf/"
	baseline = "testdata/go.txt"
)

var record = flag.Bool("record", false, "add what is new to the baseline")

func TestTheGoAPIKeepsItsPromises(t *testing.T) {
	text, err := os.ReadFile(baseline)
	if err != nil {
		t.Fatal(err)
	}
	promised, offered := slices.Collect(strings.Lines(string(text))), features(t)
	for _, feature := range promised {
		if !slices.Contains(offered, feature) {
			t.Errorf("programs may rely on this, which is gone or changed: %s", feature)
		}
	}
	if *record && !t.Failed() {
		promised = offered
		if err := os.WriteFile(baseline, []byte(strings.Join(offered, "")), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	for _, feature := range offered {
		if !slices.Contains(promised, feature) {
			t.Errorf("this is new; if it is to be kept for ever, run `go test ./internal/testing/api -record`: %s", feature)
		}
	}
}

// features has a line for each thing that a program outside the module can name.
func features(t *testing.T) (lines []string) {
	list, err := exec.Command("go", "list", "-export", "-f", "{{.ImportPath}} {{.Export}}",
		module+"mr/...").Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(list)) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		if strings.Contains(path, "/internal/") {
			continue
		}
		pkg, err := importer.ForCompiler(token.NewFileSet(), "gc", func(string) (io.ReadCloser, error) { return os.Open(file) }).Import(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range pkg.Scope().Names() {
			if object := pkg.Scope().Lookup(name); object.Exported() {
				lines = append(lines, describe(pkg.Name()+"."+name, object)...)
			}
		}
	}
	slices.Sort(lines)
	return lines
}

func describe(name string, object types.Object) (lines []string) {
	add := func(name, what string) { lines = append(lines, name+" "+what+"\n") }
	if _, isType := object.(*types.TypeName); !isType {
		add(name, spell(object.Type()))
		return lines
	}
	if fields, ok := object.Type().Underlying().(*types.Struct); ok {
		add(name, "struct")
		for field := range fields.Fields() {
			if field.Exported() {
				add(name+"."+field.Name(), spell(field.Type()))
			}
		}
	} else {
		add(name, "type "+spell(object.Type().Underlying())) // An interface is one line, since a new method breaks it.
	}
	for method := range types.NewMethodSet(types.NewPointer(object.Type())).Methods() {
		if method.Obj().Exported() {
			add(name+"."+method.Obj().Name(), "method "+spell(method.Type()))
		}
	}
	return lines
}

// spell leaves out the names of a function's parameters, on which nobody can rely.
func spell(t types.Type) string {
	signature, ok := t.(*types.Signature)
	if !ok {
		return types.TypeString(t, (*types.Package).Name)
	}
	list := func(tuple *types.Tuple) (spelt []string) {
		for v := range tuple.Variables() {
			spelt = append(spelt, spell(v.Type()))
		}
		return spelt
	}
	params := list(signature.Params())
	if signature.Variadic() {
		params[len(params)-1] += "..."
	}
	return fmt.Sprintf("func(%s) (%s)", strings.Join(params, ", "), strings.Join(list(signature.Results()), ", "))
}
