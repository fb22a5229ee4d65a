// Package host is the two programs that load the lab's plugins: mrworker and mrsequential.
package host

import (
	"fmt"
	"os"
	"plugin"
	"reflect"
)

// An app is a plugin's two functions.
type app struct {
	// mapper returns a slice of a type that belongs to the plugin's module, so only reflection can call it.
	mapper     reflect.Value
	key, value int // the indexes of the fields Key and Value in that type
	reduce     func(key string, values []string) string
}

func load(path string) (*app, error) {
	// The lab's tests remove their directory when a job ends, and may have started a worker just before.
	if _, err := os.Getwd(); err != nil {
		return nil, fmt.Errorf("the current directory is gone, so its job has probably ended: %w", err)
	}
	if _, err := os.Stat(path); err != nil {
		return nil, fmt.Errorf("cannot load the plugin: %w", err)
	}
	p, err := plugin.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%w; build the plugin with -buildmode=plugin, and this program with cgo and the same "+
			"version of Go, -race and -trimpath", err)
	}
	// A missing symbol is nil, which has the wrong type too.
	mapper, _ := p.Lookup("Map")
	reducer, _ := p.Lookup("Reduce")
	return bind(path, mapper, reducer)
}

func bind(path string, mapper, reducer any) (*app, error) {
	a := &app{mapper: reflect.ValueOf(mapper), key: -1, value: -1}
	if pair := pairOf(reflect.TypeOf(mapper)); pair != nil {
		a.key, a.value = stringField(pair, "Key"), stringField(pair, "Value")
	}
	if a.key < 0 || a.value < 0 {
		return nil, fmt.Errorf("%s must export func Map(name, contents string) []KeyValue, "+
			"where KeyValue has the strings Key and Value; its Map is %T", path, mapper)
	}
	var ok bool
	a.reduce, ok = reducer.(func(string, []string) string)
	if !ok {
		return nil, fmt.Errorf("%s must export func Reduce(key string, values []string) string; its Reduce is %T", path, reducer)
	}
	return a, nil
}

var stringType = reflect.TypeFor[string]()

// pairOf returns T if mapper is func(string, string) []T and T is a struct.
func pairOf(mapper reflect.Type) reflect.Type {
	if mapper == nil || mapper.Kind() != reflect.Func || mapper.NumIn() != 2 || mapper.NumOut() != 1 ||
		mapper.In(0) != stringType || mapper.In(1) != stringType {
		return nil
	}
	if pairs := mapper.Out(0); pairs.Kind() == reflect.Slice && pairs.Elem().Kind() == reflect.Struct {
		return pairs.Elem()
	}
	return nil
}

func stringField(pair reflect.Type, name string) int {
	if field, ok := pair.FieldByName(name); ok && len(field.Index) == 1 && field.Type == stringType {
		return field.Index[0]
	}
	return -1
}

func (a *app) mapFile(name string, contents []byte, emit func(key, value string)) {
	pairs := a.mapper.Call([]reflect.Value{reflect.ValueOf(name), reflect.ValueOf(string(contents))})[0]
	for i := range pairs.Len() {
		emit(pairs.Index(i).Field(a.key).String(), pairs.Index(i).Field(a.value).String())
	}
}

// line is a key's line of output, without its newline.
func (a *app) line(key string, values []string) string { return key + " " + a.reduce(key, values) }
