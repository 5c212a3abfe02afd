package wire_test

import (
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/rules"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

// fill gives a value random content, leaving some of its parts zero and some of its lists empty.
func fill(random *rand.Rand, v reflect.Value) {
	switch {
	case !v.CanSet(), random.IntN(4) == 0:
	case v.Type() == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(time.Unix(random.Int64N(4e9),
			random.Int64N(1e9)).In(time.FixedZone("", 3600*random.IntN(3)))))
	case v.Kind() == reflect.String:
		v.SetString([]string{"plain", "\"<é>\\\n\x00\u2028", "bad \xff"}[random.IntN(3)])
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.CanInt():
		v.SetInt(1 + random.Int64N(1e17))
	case v.CanUint():
		v.SetUint(random.Uint64())
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(random, v.Elem())
	case v.Kind() == reflect.Slice:
		n := random.IntN(3)
		v.Set(reflect.MakeSlice(v.Type(), n, n))
		for i := range n {
			fill(random, v.Index(i))
		}
	case v.Kind() == reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		for _, key := range []string{"b", "a"}[random.IntN(3):] {
			value := reflect.New(v.Type().Elem()).Elem()
			fill(random, value)
			v.SetMapIndex(reflect.ValueOf(key), value)
		}
	default:
		for i := range v.NumField() {
			fill(random, v.Field(i))
		}
	}
}

func TestRecordsAreReadAndWrittenAsTheLibraryDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 900 {
		kind := []reflect.Type{
			reflect.TypeFor[ledger.Event](), reflect.TypeFor[policy.Set](), reflect.TypeFor[rules.Rule](),
		}[i%3]
		record := reflect.New(kind)
		fill(random, record.Elem())
		want, wantErr := wire.Encode(record.Interface())
		got, err := wire.EncodeRecord(record.Interface())
		if err != nil || wantErr != nil || string(got) != string(want) {
			t.Fatalf("wrote %s (%v)\nwant  %s (%v)", got, err, want, wantErr)
		}
		ours, theirs := reflect.New(kind).Interface(), reflect.New(kind).Interface()
		if err, wantErr = wire.DecodeRecord(got, ours), wire.Decode(got, theirs); err != nil || wantErr != nil ||
			!reflect.DeepEqual(ours, theirs) {
			t.Fatalf("%s\nread %+v (%v)\nwant %+v (%v)", got, ours, err, theirs, wantErr)
		}
		if cut := got[:random.IntN(len(got))]; wire.DecodeRecord(cut, ours) == nil {
			t.Fatalf("read %s", cut)
		}
	}
}
