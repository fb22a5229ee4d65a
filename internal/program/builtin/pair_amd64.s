#include "textflag.h"

// PAIRS sets each byte of result at which both comparisons hold.
#define PAIRS(offset, result) \
	VPCMPEQB offset(SI)(AX*1), Y0, result; \
	VPCMPEQB offset(DI)(AX*1), Y1, Y4;     \
	VPAND    Y4, result, result

// func skipToPairAVX2(first, second []byte, a, b byte) int
TEXT ·skipToPairAVX2(SB), NOSPLIT, $0-64
	MOVQ         first_base+0(FP), SI
	MOVQ         first_len+8(FP), CX
	MOVQ         second_base+24(FP), DI
	MOVBLZX      a+48(FP), AX
	MOVBLZX      b+49(FP), BX
	VMOVD        AX, X0
	VMOVD        BX, X1
	VPBROADCASTB X0, Y0
	VPBROADCASTB X1, Y1
	ANDQ         $-64, CX
	MOVQ         $-64, AX

chunk:
	ADDQ      $64, AX
	CMPQ      AX, CX
	JAE       done
	PAIRS(0, Y2)
	PAIRS(32, Y3)
	VPOR      Y2, Y3, Y4
	VPMOVMSKB Y4, BX
	TESTL     BX, BX
	JZ        chunk

	VPMOVMSKB Y2, BX
	VPMOVMSKB Y3, DX
	SHLQ      $32, DX
	ORQ       DX, BX
	BSFQ      BX, BX
	ADDQ      BX, AX

done:
	VZEROUPPER
	MOVQ AX, ret+56(FP)
	RET
