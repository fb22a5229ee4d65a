#include "textflag.h"

// func prefetch(memory []byte, offsets []uint32)
TEXT ·prefetch(SB), NOSPLIT, $0-48
	MOVQ memory_base+0(FP), AX
	MOVQ offsets_base+24(FP), SI
	MOVQ offsets_len+32(FP), CX
	LEAQ (SI)(CX*4), CX
	JMP  test

next:
	MOVL       (SI), DX
	PREFETCHT0 (AX)(DX*1)
	ADDQ       $4, SI

test:
	CMPQ SI, CX
	JB   next
	RET
