#include "go_asm.h"
#include "textflag.h"

// Entry i is the white space whose low four bits are i, or else zero, which no byte with those bits equals.
DATA spaces<>+0(SB)/8, $0x0000000000000020
DATA spaces<>+8(SB)/8, $0x00000d0c0b0a0900
GLOBL spaces<>(SB), RODATA|NOPTR, $16

// SPACES sets a bit of mask for each of 32 bytes that is white space.
#define SPACES(offset, mask) \
	VMOVDQU   offset(SI)(BX*1), Y1; \
	VPSHUFB   Y1, Y0, Y2;           \
	VPCMPEQB  Y1, Y2, Y2;           \
	VPMOVMSKB Y2, mask

// EDGES takes the lowest byte of AX, and writes an edge for each of its bits. It writes eight whether or not there are so
// many, so that it needs no branch. Y3 holds the offset of the byte's first bit, in each of its lanes.
#define EDGES \
	MOVBLZX   AX, DX;               \
	SHRQ      $8, AX;               \
	VPMOVZXBQ (R10)(DX*8), Y1;      \
	VPMOVZXBQ 4(R10)(DX*8), Y2;     \
	VPADDQ    Y3, Y1, Y1;           \
	VPADDQ    Y3, Y2, Y2;           \
	VPADDQ    Y4, Y3, Y3;           \
	VMOVDQU   Y1, (DI)(CX*8);       \
	VMOVDQU   Y2, 32(DI)(CX*8);     \
	POPCNTL   DX, DX;               \
	ADDQ      DX, CX

// func findEdgesAVX2(edges *edgeList, count uint, text []byte, at int) (newAt int, newCount uint)
TEXT ·findEdgesAVX2(SB), NOSPLIT, $0-64
	MOVQ           edges+0(FP), DI
	MOVQ           count+8(FP), CX
	MOVQ           text_base+16(FP), SI
	MOVQ           text_len+24(FP), R8
	MOVQ           at+40(FP), BX
	SUBQ           $const_chunkSize, R8
	VBROADCASTI128 spaces<>(SB), Y0
	LEAQ           ·bitPositions(SB), R10
	VPBROADCASTQ   at+40(FP), Y3
	MOVQ           $8, AX
	VMOVQ          AX, X4
	VPBROADCASTQ   X4, Y4

chunk:
	CMPQ CX, $const_enoughEdges
	JAE  done
	CMPQ BX, R8
	JGT  done
	SPACES(0, AX)
	SPACES(32, DX)
	SHLQ $32, DX
	ORQ  DX, AX
	NOTQ AX

	// An edge is a byte that is not of the kind before it.
	MOVQ    CX, DX
	ANDQ    $1, DX
	LEAQ    (DX)(AX*2), DX
	XORQ    DX, AX
	EDGES; EDGES; EDGES; EDGES; EDGES; EDGES; EDGES; EDGES
	ADDQ    $const_chunkSize, BX
	JMP     chunk

done:
	VZEROUPPER
	MOVQ BX, newAt+48(FP)
	MOVQ CX, newCount+56(FP)
	RET
