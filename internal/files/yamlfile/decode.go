package yamlfile

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"gopkg.in/yaml.v3"

	"github.com/bloom/action/internal/text/suggest"
)

const maxDepth = 100

// Decode fills target from node by its fields' yaml tags. What target already
// holds serves as defaults: a key that is absent leaves its field alone. An
// [Origin] field learns where its struct was written, and a map tagged ",inline"
// takes the keys that no field claims.
func Decode[T any](f *File, node *yaml.Node, target *T) {
	if node != nil {
		f.decode(node, reflect.ValueOf(target).Elem(), "the file", 0)
	}
}

// Short is a struct that may also be written as one word.
type Short interface{ SetShort(word string) }

// Origin is the mapping that a struct was decoded from.
type Origin struct{ node *yaml.Node }

// Line is where the mapping starts.
func (o Origin) Line() int {
	if o.node == nil {
		return 1
	}
	return o.node.Line
}

// LineOf is where key is set or, given its text, where one item of that list is.
// It is 0 if the mapping itself does not set key.
func (o Origin) LineOf(key string, item ...string) int {
	for i := 0; o.node != nil && i < len(o.node.Content); i += 2 {
		if o.node.Content[i].Value != key {
			continue
		}
		for _, node := range o.node.Content[i+1].Content {
			if slices.Contains(item, node.Value) {
				return node.Line
			}
		}
		return o.node.Content[i].Line
	}
	return 0
}

// allowance is how much more of a file may be decoded. It stops aliases that explode or loop.
type allowance struct {
	values, bytes int
	spent         bool
}

func allowanceFor(size int) allowance {
	return allowance{values: 100_000 + 4*size, bytes: 32<<20 + 20*size}
}

// Exhausted reports whether decoding has stopped at a limit, so that what it gave is incomplete.
func (f *File) Exhausted() bool { return f.left.spent }

func (f *File) affordable(node *yaml.Node, depth int) bool {
	f.left.values, f.left.bytes = f.left.values-1, f.left.bytes-len(node.Value)
	switch {
	case f.left.spent:
	case depth > maxDepth:
		f.Errorf(node.Line, "this is nested more than %d deep; flatten it, or remove the alias that refers to itself", maxDepth)
	case f.left.values < 0 || f.left.bytes < 0:
		f.Errorf(node.Line, "aliases expand the file to many times its size; use fewer of them")
	default:
		return true
	}
	f.left.spent = true
	return false
}

// Follow returns the node that an alias stands for, or node itself.
func Follow(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func (f *File) decode(node *yaml.Node, v reflect.Value, key string, depth int) {
	if node = Follow(node); !f.affordable(node, depth) {
		return
	}
	switch target := v.Addr().Interface().(type) {
	case *yaml.Node:
		*target = *node
		return
	case **yaml.Node:
		*target = node
		return
	case Short:
		if node.Kind == yaml.ScalarNode && !isNull(node) {
			target.SetShort(strings.TrimSpace(node.Value))
			return
		}
	}
	switch {
	case isNull(node) && (v.Kind() != reflect.String || key != "id" && !strings.HasPrefix(key, itemOf) || node.Value == ""):
		v.SetZero()
	case isScalar(v):
		f.decodeScalar(node, v, key)
	case v.Kind() == reflect.Pointer:
		fresh := reflect.New(v.Type().Elem())
		if !v.IsNil() {
			fresh.Elem().Set(v.Elem())
		}
		f.decode(node, fresh.Elem(), key, depth)
		v.Set(fresh)
	case v.Kind() == reflect.Slice:
		f.decodeList(node, v, key, depth)
	case node.Kind != yaml.MappingNode:
		f.Errorf(node.Line, "%s must be a set of keys and values, not %s", key, describe(node))
	case v.Kind() == reflect.Map:
		f.pairs(node, depth, func(name, value *yaml.Node) { f.decodeEntry(value, v, name.Value, depth) })
	default:
		f.decodeStruct(node, v, depth)
	}
}

const itemOf = "an item of "

func (f *File) decodeList(node *yaml.Node, v reflect.Value, key string, depth int) {
	items := node.Content
	if node.Kind != yaml.SequenceNode {
		// An item with a short form is small, so one set of its keys is no list that has lost its dashes.
		small := reflect.PointerTo(v.Type().Elem()).Implements(reflect.TypeFor[Short]())
		if node.Kind != yaml.ScalarNode && !small || v.Type().Elem().Kind() == reflect.Pointer {
			f.Errorf(node.Line, "%s must be a list, with \"- \" before each item", key)
			return
		}
		items = []*yaml.Node{node} // One value stands for a list of one.
	}
	list := reflect.MakeSlice(v.Type(), 0, len(items))
	for _, item := range items {
		if isNull(item) && item.Value == "" {
			continue
		}
		list = reflect.Append(list, reflect.Zero(v.Type().Elem()))
		f.decode(item, list.Index(list.Len()-1), itemOf+key, depth+1)
	}
	if !f.Exhausted() {
		v.Set(list)
	}
}

func (f *File) decodeEntry(node *yaml.Node, v reflect.Value, key string, depth int) {
	// The map may be shared with the defaults, so it is copied before it changes.
	merged := reflect.MakeMapWithSize(v.Type(), v.Len()+1)
	for existing := v.MapRange(); existing.Next(); {
		merged.SetMapIndex(existing.Key(), existing.Value())
	}
	f.left.values -= v.Len()
	value := reflect.New(v.Type().Elem()).Elem()
	f.decode(node, value, key, depth+1)
	merged.SetMapIndex(reflect.ValueOf(key).Convert(v.Type().Key()), value)
	v.Set(merged)
}

func (f *File) decodeStruct(node *yaml.Node, v reflect.Value, depth int) {
	layout := layoutOf(v.Type())
	if layout.origin != nil {
		v.FieldByIndex(layout.origin).Set(reflect.ValueOf(Origin{node}))
	}
	f.pairs(node, depth, func(name, value *yaml.Node) {
		switch index, known := layout.fields[name.Value]; {
		case slices.Contains(f.Ignored, name.Value):
		case known:
			f.decode(value, v.FieldByIndex(index), name.Value, depth+1)
		case layout.rest != nil && Follow(value).Kind == yaml.MappingNode:
			f.decodeEntry(value, v.FieldByIndex(layout.rest), name.Value, depth)
		case value.Anchor == "" && !strings.HasPrefix(name.Value, "x-"): // An anchor or an x- key holds a value for reuse.
			f.Unknown = append(f.Unknown, Key{name.Value, name.Line})
			f.Warnf(name.Line, "unknown key %q%s", name.Value, suggest.Hint(name.Value, slices.Sorted(maps.Keys(layout.fields))))
		}
	})
}

// pairs visits a mapping's entries, those merged in with "<<" first so that its own win.
func (f *File) pairs(node *yaml.Node, depth int, visit func(name, value *yaml.Node)) {
	for i := 0; i < len(node.Content); i += 2 {
		if node.Content[i].Tag != "!!merge" {
			continue
		}
		sources := []*yaml.Node{Follow(node.Content[i+1])}
		if sources[0].Kind == yaml.SequenceNode {
			sources = sources[0].Content
		}
		for _, source := range slices.Backward(sources) {
			if source = Follow(source); source.Kind != yaml.MappingNode {
				f.Errorf(node.Content[i].Line, `"<<" must name a set of keys and values, not %s`, describe(source))
			} else if f.affordable(source, depth+1) {
				f.pairs(source, depth+1, visit)
			}
		}
	}
	firstAt := make(map[string]int, 8)
	for i := 0; i < len(node.Content); i += 2 {
		name := Follow(node.Content[i])
		if line, repeated := firstAt[name.Value]; repeated {
			f.Errorf(name.Line, "%q is set twice, here and on line %d; remove one, or put \"- \" before a new item", name.Value, line)
		} else if name.Tag != "!!merge" && f.affordable(name, depth) {
			firstAt[name.Value] = name.Line
			visit(name, node.Content[i+1])
		}
	}
}

type layout struct {
	fields       map[string][]int
	origin, rest []int
}

var layouts sync.Map // reflect.Type → *layout

func layoutOf(t reflect.Type) *layout {
	if known, ok := layouts.Load(t); ok {
		return known.(*layout)
	}
	l := &layout{fields: map[string][]int{}}
	for _, field := range reflect.VisibleFields(t) {
		name, option, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		switch {
		case field.Type == reflect.TypeFor[Origin]():
			l.origin = field.Index
		case option == "inline" && field.Type.Kind() == reflect.Map:
			l.rest = field.Index
		case name != "" && name != "-":
			l.fields[name] = field.Index
		}
	}
	layouts.Store(t, l)
	return l
}
