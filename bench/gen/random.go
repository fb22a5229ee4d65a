package main

import (
	"math"
	"math/bits"
)

// rng is SplitMix64, so that the data does not change with the Go release.
type rng uint64

func (r *rng) next() uint64 {
	*r += 0x9e3779b97f4a7c15
	z := uint64(*r)
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

func (r *rng) intn(n int) int {
	hi, _ := bits.Mul64(r.next(), uint64(n))
	return int(hi)
}

// zipf draws rank k with weight 1/(k+1)^s by the alias method.
type zipf []struct{ keep, alias uint32 }

func newZipf(n int) zipf {
	const s = 1.07
	p := make([]float64, n)
	sum := 0.0
	for i := range p {
		p[i] = math.Pow(float64(i+1), -s)
		sum += p[i]
	}
	z := make(zipf, n)
	var under, over []int
	for i := range p {
		p[i] *= float64(n) / sum
		z[i].alias = uint32(i)
		if p[i] < 1 {
			under = append(under, i)
		} else {
			over = append(over, i)
		}
	}
	for len(under) > 0 && len(over) > 0 {
		u, o := under[len(under)-1], over[len(over)-1]
		under = under[:len(under)-1]
		z[u].keep, z[u].alias = uint32(p[u]*math.MaxUint32), uint32(o)
		p[o] -= 1 - p[u]
		if p[o] < 1 {
			over, under = over[:len(over)-1], append(under, o)
		}
	}
	return z
}

func (z zipf) draw(r *rng) int {
	i, frac := bits.Mul64(r.next(), uint64(len(z)))
	if uint32(frac>>32) < z[i].keep {
		return int(i)
	}
	return int(z[i].alias)
}
