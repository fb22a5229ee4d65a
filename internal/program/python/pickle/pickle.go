// Package pickle turns rows into Python's values and back, in the format that Python loads and dumps in C. An Encoder
// (encode.go) writes what pickle.loads reads. A Decoder (decode.go) reads what sheaf/_task_values.py dumps, which is a
// small part of the format: it looks up no name and calls nothing. The package does no I/O.
package pickle

// The opcodes, by their names in Python's pickletools.
const (
	opProto           = 0x80
	opFrame           = 0x95
	opStop            = '.'
	opMark            = '('
	opNone            = 'N'
	opNewTrue         = 0x88
	opNewFalse        = 0x89
	opBinInt          = 'J'
	opBinInt1         = 'K'
	opBinInt2         = 'M'
	opLong1           = 0x8a
	opLong4           = 0x8b
	opBinFloat        = 'G'
	opShortBinUnicode = 0x8c
	opBinUnicode      = 'X'
	opBinUnicode8     = 0x8d
	opShortBinBytes   = 'C'
	opBinBytes        = 'B'
	opBinBytes8       = 0x8e
	opByteArray8      = 0x96
	opEmptyList       = ']'
	opAppend          = 'a'
	opAppends         = 'e'
	opEmptyDict       = '}'
	opSetItem         = 's'
	opSetItems        = 'u'
	opEmptyTuple      = ')'
	opTuple           = 't'
	opTuple1          = 0x85
	opTuple2          = 0x86
	opTuple3          = 0x87
	opEmptySet        = 0x8f
	opAddItems        = 0x90
	opFrozenSet       = 0x91
	opGlobal          = 'c'
	opStackGlobal     = 0x93
	opReduce          = 'R'
	opMemoize         = 0x94
	opBinGet          = 'h'
	opLongBinGet      = 'j'

	protocol = 5
)

// maxDigits bounds an integer, since the time to convert one to or from decimal grows faster than its length.
const maxDigits = 100_000
