//go:build linux

package main

import (
	"cmp"
	"fmt"
	"html"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
)

// A panel of the chart has the wall times of one case, on a scale of its own.
type panel struct {
	title string
	bars  []row
}

const (
	panelsAcross, panelWidth, lineHeight = 2, 420, 18
	// These stand out on white and on black, since the chart has no background.
	grey, blue = "#7a828c", "#2f81f7"
)

// writeChart leaves the file alone if there is nothing to draw.
func writeChart(path string, panels []panel) error {
	if path == "" || len(panels) == 0 {
		return nil
	}
	var svg strings.Builder
	y := 0
	for across := range slices.Chunk(panels, panelsAcross) {
		top := y + lineHeight + 8
		for i, p := range across {
			p.draw(&svg, i*panelWidth, top)
			y = max(y, top+len(p.bars)*lineHeight)
		}
	}
	return os.WriteFile(path, fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" `+
		`font-family="sans-serif" font-size="13" fill="%s" role="img">`+"\n<title>Wall time; shorter is better</title>\n%s</svg>\n",
		panelsAcross*panelWidth, y+lineHeight, grey, &svg), 0o644)
}

func (p panel) draw(svg *strings.Builder, x, y int) {
	const labelWidth, longest = 120, 230
	bars := slices.SortedStableFunc(slices.Values(p.bars), func(a, b row) int { return cmp.Compare(a.median(wall), b.median(wall)) })
	fmt.Fprintf(svg, `<text x="%d" y="%d" font-weight="bold">%s, %s</text>`+"\n", x+4, y, html.EscapeString(p.title), bars[0].input)
	left := x + labelWidth
	for _, r := range bars {
		y += lineHeight
		length, colour := max(1, longest*r.median(wall)/bars[len(bars)-1].median(wall)), grey
		if r.peer == "sheaf" {
			colour = blue
		}
		fmt.Fprintf(svg, `<g fill="%s"><text x="%d" y="%d" text-anchor="end">%s</text>`, colour, left-8, y, displayName(r.peer))
		fmt.Fprintf(svg, `<rect x="%d" y="%d" width="%.1f" height="12"/>`, left, y-11, length)
		fmt.Fprintf(svg, `<text x="%.1f" y="%d">%s s</text></g>`+"\n", float64(left)+length+6, y, threeDigits(r.median(wall)))
	}
}

var displayNames = map[string]string{
	"sheaf": "Sheaf", "duckdb": "DuckDB", "polars": "Polars", "pyspark": "PySpark", "dask": "Dask", "spark": "Spark", "hadoop": "Hadoop",
	"limit": "single-purpose", "pool": "pool by hand", "gnu": "GNU", "jobs": "three jobs",
}

func displayName(program string) string { return cmp.Or(displayNames[program], program) }

// threeDigits writes at least so many significant ones, and never an exponent.
func threeDigits(value float64) string {
	decimals := 2 - int(math.Floor(math.Log10(max(value, 1e-6))))
	return strconv.FormatFloat(value, 'f', max(decimals, 0), 64)
}
