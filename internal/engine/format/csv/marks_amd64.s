#include "go_asm.h"
#include "textflag.h"

// MATCH sets a bit of mask for each of 32 bytes that is in the set, which Y0 to Y3 hold.
#define MATCH(offset, mask) \
	VMOVDQU   offset(SI)(BX*1), Y4; \
	VPCMPEQB  Y4, Y0, Y5;           \
	VPCMPEQB  Y4, Y1, Y6;           \
	VPCMPEQB  Y4, Y2, Y7;           \
	VPCMPEQB  Y4, Y3, Y8;           \
	VPOR      Y5, Y6, Y5;           \
	VPOR      Y7, Y8, Y7;           \
	VPOR      Y5, Y7, Y5;           \
	VPMOVMSKB Y5, mask

// MARK turns the lowest bit of AX into a mark.
#define MARK(n) \
	TZCNTQ AX, DX; \
	ADDQ   BX, DX; \
	BLSRQ  AX, AX; \
	MOVQ   DX, (8*n)(R9)

// func markChunksAVX2(marks *markList, set *markSet, text []byte, at int) (newAt, count int)
TEXT ·markChunksAVX2(SB), NOSPLIT, $0-64
	MOVQ         marks+0(FP), DI
	MOVQ         set+8(FP), AX
	MOVQ         text_base+16(FP), SI
	MOVQ         text_len+24(FP), R8
	MOVQ         at+40(FP), BX
	SUBQ         $const_chunkSize, R8
	XORQ         CX, CX
	VPBROADCASTB 0(AX), Y0
	VPBROADCASTB 1(AX), Y1
	VPBROADCASTB 2(AX), Y2
	VPBROADCASTB 3(AX), Y3

chunk:
	CMPQ    CX, $const_enoughMarks
	JAE     done
	CMPQ    BX, R8
	JGT     done
	MATCH(0, AX)
	MATCH(32, DX)
	SHLQ    $32, DX
	ORQ     DX, AX
	LEAQ    (DI)(CX*8), R9
	POPCNTQ AX, DX
	ADDQ    DX, CX

	// Ten are written whether or not there are so many, so that the branch is easy to guess.
ten:
	MARK(0); MARK(1); MARK(2); MARK(3); MARK(4)
	MARK(5); MARK(6); MARK(7); MARK(8); MARK(9)
	ADDQ  $(8*10), R9
	TESTQ AX, AX
	JNZ   ten
	ADDQ  $const_chunkSize, BX
	JMP   chunk

done:
	VZEROUPPER
	MOVQ BX, newAt+48(FP)
	MOVQ CX, count+56(FP)
	RET
