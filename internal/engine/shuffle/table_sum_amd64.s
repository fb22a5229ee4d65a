#include "go_asm.h"
#include "textflag.h"

// func prefetchAndSum(slots []slot, shift uint, newer, older batch) (missed uint64)
TEXT ·prefetchAndSum(SB), NOSPLIT, $0-72
	MOVQ slots_base+0(FP), DI
	MOVQ shift+24(FP), CX
	MOVQ newer_slots+32(FP), R8
	MOVQ newer_hashes+40(FP), R9
	MOVQ older_slots+48(FP), R10
	MOVQ older_hashes+56(FP), R11
	XORL R12, R12                 // missed
	XORL SI, SI                   // the index times 4, the size of a hash; a slot is 8 times that

next:
	// Hash a newer key as slot.hash does, and prefetch its home slot.
	MOVQ       $const_firstSeed, AX
	MOVQ       $const_secondSeed, DX
	XORQ       slot_first(R8)(SI*8), AX
	XORQ       slot_second(R8)(SI*8), DX
	MULQ       DX
	XORQ       DX, AX
	MOVQ       $const_spreader, DX
	IMULQ      DX, AX
	SHRQ       $32, AX
	MOVL       AX, (R9)(SI*1)
	SHRL       CX, AX
	SHLQ       $5, AX
	PREFETCHT0 (DI)(AX*1)

	// BX is an older key's home slot, and AX is zero if that holds the key.
	MOVL (R11)(SI*1), BX
	SHRL CX, BX
	SHLQ $5, BX
	ADDQ DI, BX
	MOVQ slot_first(R10)(SI*8), AX
	MOVQ slot_second(R10)(SI*8), DX
	MOVL slot_tag(R10)(SI*8), R13
	XORQ slot_first(BX), AX
	XORQ slot_second(BX), DX
	XORL slot_tag(BX), R13
	ORQ  DX, AX
	ORQ  R13, AX

	// An overflow is a miss too: BX is not zero.
	MOVQ    slot_n(BX), DX
	MOVQ    slot_n(R10)(SI*8), R13
	ADDQ    DX, R13
	CMOVQOS BX, AX

	// The carry is set for a miss, which keeps the old sum.
	NEGQ    AX
	CMOVQCS DX, R13
	MOVQ    R13, slot_n(BX)
	RCRQ    $1, R12

	ADDQ $4, SI
	CMPQ SI, $(4*const_batchSize)
	JB   next
	MOVQ R12, missed+64(FP)
	RET
