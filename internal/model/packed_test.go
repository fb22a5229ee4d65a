package model_test

import (
	"math/rand/v2"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// fillAtRandom sets about two thirds of a message's numbers, strings and messages.
func fillAtRandom(r *rand.Rand, m protoreflect.Message) {
	for i := range m.Descriptor().Fields().Len() {
		field := m.Descriptor().Fields().Get(i)
		if r.IntN(3) == 0 || field.Cardinality() == protoreflect.Repeated {
			continue
		}
		switch field.Kind() {
		case protoreflect.MessageKind:
			fillAtRandom(r, m.Mutable(field).Message())
		case protoreflect.StringKind:
			m.Set(field, protoreflect.ValueOf(strings.Repeat("\xff", r.IntN(300))))
		case protoreflect.Int64Kind:
			m.Set(field, protoreflect.ValueOf(int64(r.Uint64())>>r.IntN(64)))
		case protoreflect.Int32Kind:
			m.Set(field, protoreflect.ValueOf(r.Int32()))
		case protoreflect.Fixed64Kind:
			m.Set(field, protoreflect.ValueOf(r.Uint64()))
		case protoreflect.BoolKind:
			m.Set(field, protoreflect.ValueOf(true))
		default:
		}
	}
}

func TestAPackedOutcomeLosesNothing(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		o := &model.Outcome{Claim: &model.Claim{}}
		fillAtRandom(r, o.ProtoReflect())
		if o.Result != nil {
			o.Result.Counters = map[string]int64{"a.b": r.Int64(), "c.d": 0}
		}
		p := o.Pack()
		if !p.Exists() || !proto.Equal(p.Unpack(), o) {
			t.Fatalf("%v came back as %v", o, p.Unpack())
		}
		got := [...]any{p.Attempt(), p.StartedAt(), p.EndedAt(), p.Lost(), p.Size(), p.PeakMemory(), p.ShuffleDir()}
		want := [...]any{
			o.Claim.Attempt, o.StartedAt, o.EndedAt, o.Lost,
			o.Result.GetSize(), o.Result.GetStats().GetPeakMemory(), o.Location.GetShuffleDir(),
		}
		if got != want {
			t.Fatalf("the fields read as %v, not %v", got, want)
		}
		if o.Result != nil {
			o.Result.Counters = nil
		}
		if brief := p.WithoutCounters().Unpack(); !proto.Equal(brief, o) {
			t.Fatalf("without counters, %v came back as %v", o, brief)
		}
	}
}

func TestTheZeroPackedOutcomeIsNone(t *testing.T) {
	var none model.PackedOutcome
	if none.Exists() || none.Unpack() != nil || none.Attempt() != "" || none.Size() != 0 || none.PeakMemory() != 0 {
		t.Error("it reads as an outcome")
	}
}

func TestPackedOutcomesHoldWhatTheyShareOnce(t *testing.T) {
	heap := func() int64 {
		var memory runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&memory)
		return int64(memory.HeapAlloc)
	}
	long := strings.Repeat("x", 200)
	all := make([]model.PackedOutcome, 20_000)
	before := heap()
	for i := range all {
		claim := &model.Claim{Job: long, Worker: long, Task: int32(i), Attempt: "2-" + strconv.Itoa(i), ClaimedAt: int64(i)}
		all[i] = (&model.Outcome{Claim: claim, WorkerName: long, Location: &model.Location{Address: long}}).Pack()
	}
	if each := (heap() - before) / int64(len(all)); each > 100 {
		t.Errorf("each takes %d bytes", each)
	}
	runtime.KeepAlive(all)
}
