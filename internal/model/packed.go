package model

import (
	"fmt"
	"iter"
	"slices"
	"unique"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
)

// A PackedOutcome holds an Outcome in a sixth of the memory, for a leader that has a million. It keeps the encoded
// record, in two halves that decode as one message when they are joined. The zero value stands for no outcome.
type PackedOutcome struct {
	// shared has the fields that are the same in most of a worker's attempts at one stage. Equal ones are held once.
	shared unique.Handle[string]
	own    []byte
}

// The numbers of the fields that are found without decoding. Stored records depend on them, so they never change.
const (
	outcomeClaim      = 1
	outcomeResult     = 2
	outcomeStartedAt  = 4
	outcomeEndedAt    = 5
	outcomeWorkerName = 7
	outcomeLost       = 8
	outcomeLocation   = 9

	claimTask      = 3
	claimAttempt   = 5
	claimClaimedAt = 9

	resultSize     = 1
	resultCounters = 3
	resultStats    = 5

	statsPeakMemory    = 10
	locationShuffleDir = 1
)

// Pack packs an outcome that has a claim.
func (o *Outcome) Pack() PackedOutcome {
	record, err := proto.Marshal(o)
	if err != nil {
		panic(fmt.Sprintf("model: cannot encode an outcome: %v", err)) // It has no field that can be invalid.
	}
	return PackEncoded(record)
}

// PackEncoded is Pack for an outcome's record, which must be known to decode. It keeps no reference to the record.
func PackEncoded(record []byte) PackedOutcome {
	shared, own := make([]byte, 0, 512), make([]byte, 0, 512)
	sharedOfClaim, ownOfClaim := make([]byte, 0, 128), make([]byte, 0, 128)
	for field := range fieldsOf(record) {
		switch field.number {
		case outcomeClaim:
			for inner := range fieldsOf(field.value) {
				switch inner.number {
				case claimTask, claimAttempt, claimClaimedAt:
					ownOfClaim = append(ownOfClaim, inner.whole...)
				default:
					sharedOfClaim = append(sharedOfClaim, inner.whole...)
				}
			}
		case outcomeWorkerName, outcomeLocation:
			shared = append(shared, field.whole...)
		default:
			own = append(own, field.whole...)
		}
	}
	shared = appendMessage(shared, outcomeClaim, sharedOfClaim)
	own = appendMessage(own, outcomeClaim, ownOfClaim)
	return PackedOutcome{unique.Make(string(shared)), slices.Clone(own)}
}

// Exists reports whether there is an outcome.
func (p PackedOutcome) Exists() bool { return p.own != nil }

// Unpack returns a copy of the outcome, or nil if there is none. It takes microseconds.
func (p PackedOutcome) Unpack() *Outcome {
	if !p.Exists() {
		return nil
	}
	outcome := new(Outcome)
	if err := proto.Unmarshal(append([]byte(p.shared.Value()), p.own...), outcome); err != nil {
		panic(fmt.Sprintf("model: a packed outcome is damaged: %v", err))
	}
	return outcome
}

// WithoutCounters leaves out the result's counters, which are the slowest part to unpack.
func (p PackedOutcome) WithoutCounters() PackedOutcome {
	own, result := make([]byte, 0, len(p.own)), make([]byte, 0, 256)
	for field := range fieldsOf(p.own) {
		if field.number != outcomeResult {
			own = append(own, field.whole...)
			continue
		}
		for inner := range fieldsOf(field.value) {
			if inner.number != resultCounters {
				result = append(result, inner.whole...)
			}
		}
		own = appendMessage(own, outcomeResult, result)
	}
	return PackedOutcome{p.shared, own}
}

// Attempt is Claim.Attempt. Like the next six, it is cheap enough for a walk over all the tasks of a stage.
func (p PackedOutcome) Attempt() string { return string(valueAt(p.own, outcomeClaim, claimAttempt)) }

// StartedAt is Outcome.StartedAt.
func (p PackedOutcome) StartedAt() int64 { return intAt(p.own, outcomeStartedAt) }

// EndedAt is Outcome.EndedAt.
func (p PackedOutcome) EndedAt() int64 { return intAt(p.own, outcomeEndedAt) }

// Lost is Outcome.Lost.
func (p PackedOutcome) Lost() bool { return intAt(p.own, outcomeLost) != 0 }

// Size is Result.Size.
func (p PackedOutcome) Size() int64 { return intAt(p.own, outcomeResult, resultSize) }

// PeakMemory is Result.Stats.PeakMemory.
func (p PackedOutcome) PeakMemory() int64 {
	return intAt(p.own, outcomeResult, resultStats, statsPeakMemory)
}

// ShuffleDir is Location.ShuffleDir. The outcome must exist.
func (p PackedOutcome) ShuffleDir() string {
	return string(valueAt([]byte(p.shared.Value()), outcomeLocation, locationShuffleDir))
}

// An encodedField is one field of an encoded message.
type encodedField struct {
	number protowire.Number
	// whole starts with the field's tag. value comes after the tag and any length.
	whole, value []byte
}

// fieldsOf yields the fields of a message that is known to decode.
func fieldsOf(message []byte) iter.Seq[encodedField] {
	return func(yield func(encodedField) bool) {
		for rest := message; len(rest) > 0; {
			number, kind, tagLength := protowire.ConsumeTag(rest)
			end := tagLength + protowire.ConsumeFieldValue(number, kind, rest[tagLength:])
			field := encodedField{number, rest[:end], rest[tagLength:end]}
			if kind == protowire.BytesType {
				field.value, _ = protowire.ConsumeBytes(field.value)
			}
			if !yield(field) {
				return
			}
			rest = rest[end:]
		}
	}
}

// valueAt follows a path of field numbers through nested messages. It returns nil for a field that is not set.
func valueAt(message []byte, path ...protowire.Number) []byte {
	if len(path) == 0 {
		return message
	}
	for field := range fieldsOf(message) {
		if field.number == path[0] {
			return valueAt(field.value, path[1:]...)
		}
	}
	return nil
}

func intAt(message []byte, path ...protowire.Number) int64 {
	n, _ := protowire.ConsumeVarint(valueAt(message, path...)) // It is 0 if there is none.
	return int64(n)
}

func appendMessage(to []byte, number protowire.Number, message []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(to, number, protowire.BytesType), message)
}
