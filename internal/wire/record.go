package wire

import (
	"bytes"
	"encoding"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/goccy/go-json/jsontext"
)

// [Encode] and [Decode] compile a codec for a whole type on first use. A hook process uses each type once, so compiling
// would double the CPU time of a payment. To measure that, make the two functions below call them, and run tools/bench.
// The two functions give the same results by walking the value. They support structs with plain or omitzero tags,
// pointers, slices, maps with string keys, strings, booleans, integers, and types that marshal themselves as text.

// EncodeRecord is [Encode] for a record.
func EncodeRecord(v any) ([]byte, error) {
	return appendValue(make([]byte, 0, 1024), reflect.ValueOf(v))
}

// DecodeRecord is [Decode] for a record.
func DecodeRecord(data []byte, v any) error {
	dec := jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowInvalidUTF8(true))
	err := readValue(dec, reflect.ValueOf(v).Elem())
	if err == nil && len(bytes.TrimSpace(data[dec.InputOffset():])) > 0 {
		err = errors.New("there is text after the JSON value")
	}
	return err
}

type field struct {
	name     string
	index    []int
	omitZero bool
}

var fieldCache sync.Map

func fieldsOf(t reflect.Type) []field {
	cached, ok := fieldCache.Load(t)
	if ok {
		return cached.([]field)
	}
	fields := make([]field, 0, t.NumField())
	for i := range t.NumField() {
		f := t.Field(i)
		name, options, _ := strings.Cut(f.Tag.Get("json"), ",")
		switch {
		case f.Anonymous && name == "":
			for _, inner := range fieldsOf(f.Type) {
				fields = append(fields, field{inner.name, append([]int{i}, inner.index...), inner.omitZero})
			}
		case name == "" && f.IsExported():
			fields = append(fields, field{f.Name, f.Index, options == "omitzero"})
		case name != "-" && f.IsExported():
			fields = append(fields, field{name, f.Index, options == "omitzero"})
		}
	}
	fieldCache.Store(t, fields)
	return fields
}

func isZero(v reflect.Value) bool {
	if v.Kind() == reflect.Struct && !v.IsZero() {
		own, ok := v.Interface().(interface{ IsZero() bool })
		return ok && own.IsZero()
	}
	return v.IsZero()
}

// hasMethods reports whether a type is named, and so may have methods. It saves a slow interface check on plain values.
func hasMethods(v reflect.Value) bool { return v.Kind() != reflect.Pointer && v.Type().PkgPath() != "" }

func appendValue(out []byte, v reflect.Value) (_ []byte, err error) {
	if hasMethods(v) {
		own, ok := reflect.TypeAssert[encoding.TextMarshaler](v)
		if ok {
			text, err := own.MarshalText()
			return AppendString(out, string(text)), err
		}
	}
	start := len(out) + 1
	// next writes one element of an array or, if it is given a name, one member of an object.
	next := func(value reflect.Value, name ...string) {
		if len(out) > start {
			out = append(out, ',')
		}
		if name != nil {
			out = append(AppendString(out, name[0]), ':')
		}
		if err == nil {
			out, err = appendValue(out, value)
		}
	}
	switch kind := v.Kind(); {
	case kind == reflect.String:
		return AppendString(out, v.String()), nil
	case kind == reflect.Bool:
		return strconv.AppendBool(out, v.Bool()), nil
	case v.CanInt():
		return strconv.AppendInt(out, v.Int(), 10), nil
	case v.CanUint():
		return strconv.AppendUint(out, v.Uint(), 10), nil
	case kind == reflect.Pointer && v.IsNil():
		return append(out, "null"...), nil
	case kind == reflect.Pointer:
		return appendValue(out, v.Elem())
	case kind == reflect.Slice:
		out = append(out, '[')
		for i := range v.Len() {
			next(v.Index(i))
		}
		return append(out, ']'), err
	case kind == reflect.Map:
		out = append(out, '{')
		for _, key := range slices.SortedFunc(v.Seq(), func(a, b reflect.Value) int {
			return strings.Compare(a.String(), b.String())
		}) {
			next(v.MapIndex(key), key.String())
		}
		return append(out, '}'), err
	case kind == reflect.Struct:
		out = append(out, '{')
		for _, f := range fieldsOf(v.Type()) {
			value := v.FieldByIndex(f.index)
			if !f.omitZero || !isZero(value) {
				next(value, f.name)
			}
		}
		return append(out, '}'), err
	}
	return out, fmt.Errorf("a record cannot hold a %s", v.Type())
}

func readValue(dec *jsontext.Decoder, v reflect.Value) error {
	if v.Kind() == reflect.Pointer && dec.PeekKind() != 'n' {
		v.Set(reflect.New(v.Type().Elem()))
		v = v.Elem()
	}
	token, err := dec.ReadToken()
	if err != nil {
		return err
	}
	if token.Kind() == '"' && hasMethods(v) {
		own, ok := reflect.TypeAssert[encoding.TextUnmarshaler](v.Addr())
		if ok {
			return own.UnmarshalText([]byte(token.String()))
		}
	}
	switch got, kind := token.Kind(), v.Kind(); {
	case got == 'n':
	case got == '"' && kind == reflect.String:
		v.SetString(token.String())
	case (got == 't' || got == 'f') && kind == reflect.Bool:
		v.SetBool(got == 't')
	case got == '0' && v.CanInt():
		n, err := strconv.ParseInt(token.String(), 10, v.Type().Bits())
		v.SetInt(n)
		return err
	case got == '0' && v.CanUint():
		n, err := strconv.ParseUint(token.String(), 10, v.Type().Bits())
		v.SetUint(n)
		return err
	case got == '[' && kind == reflect.Slice:
		return readElements(dec, v)
	case got == '{' && (kind == reflect.Struct || kind == reflect.Map):
		return readMembers(dec, v)
	default:
		return fmt.Errorf("JSON %s cannot be read as a %s", got, v.Type())
	}
	return nil
}

func readElements(dec *jsontext.Decoder, v reflect.Value) error {
	v.Set(reflect.MakeSlice(v.Type(), 0, 1))
	for i := 0; dec.PeekKind() != ']'; i++ {
		v.Grow(1)
		v.SetLen(i + 1)
		if err := readValue(dec, v.Index(i)); err != nil {
			return err
		}
	}
	_, err := dec.ReadToken()
	return err
}

func readMembers(dec *jsontext.Decoder, v reflect.Value) error {
	var fields []field
	if v.Kind() == reflect.Map {
		v.Set(reflect.MakeMap(v.Type()))
	} else {
		fields = fieldsOf(v.Type())
	}
	for {
		token, err := dec.ReadToken()
		if err != nil || token.Kind() == '}' {
			return err
		}
		name := token.String()
		if v.Kind() == reflect.Map {
			value := reflect.New(v.Type().Elem()).Elem()
			err = readValue(dec, value)
			v.SetMapIndex(reflect.ValueOf(name), value)
		} else if i := slices.IndexFunc(fields, func(f field) bool { return f.name == name }); i >= 0 {
			err = readValue(dec, v.FieldByIndex(fields[i].index))
		} else {
			err = dec.SkipValue()
		}
		if err != nil {
			return err
		}
	}
}
