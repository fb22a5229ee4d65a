//go:build linux

package main

import (
	"fmt"
	"slices"
)

// A benchCase is one job on one input, and the programs that can do it.
type benchCase struct {
	group, name string
	// data is the kind of input, as gen calls it.
	data string
	// tables, in place of data, are made by make-tables. The first is the input, and each part of the output has a header.
	tables []string
	// derive is a script that makes the real input in the current directory, from the files that are its arguments.
	derive string
	// scale multiplies the size that was asked for. Zero means 1.
	scale float64
	// maxSize keeps the input below the size that was asked for. Zero means no limit.
	maxSize uint64
	// tasks, if set, fixes the input at so many lines of two bytes. There is then no output to compare.
	tasks uint64
	// packsFiles is set if the input is many small files, and the output a gzip file for each.
	packsFiles bool
	// byRegion is set if the output is the sales as Parquet, in a directory for each region.
	byRegion bool
	// writesJSON is set if the output is JSON Lines, and so has no headers.
	writesJSON bool
	// ordered is set if the order of the output's lines is part of the result.
	ordered bool
	// moreRuns multiplies the runs of a case that is so short that its times are noisy.
	moreRuns int
	// results, if set, are the names of a Python job's, which `sheaf cat` reads.
	results []string
	// nothingNew makes an incremental case time a run on the same input, and a listing of that.
	nothingNew bool
	// peers begins with Sheaf, and then the one that all times are divided by.
	peers []peer
}

const (
	// The generated text has only single spaces between its words.
	wordsQuery = "SELECT w, count(*) FROM (SELECT unnest(string_split(line, ' ')) w FROM lines) GROUP BY w ORDER BY w"
	indexQuery = `SELECT w, string_agg(parse_filename(filename) || ':' || n, ' ' ORDER BY filename) FROM (
		SELECT w, filename, count(*) n FROM (SELECT unnest(string_split(line, ' ')) w, filename FROM lines) GROUP BY ALL
	) GROUP BY w ORDER BY w`
	grepPattern = `POST /[a-z/]+\.html HTTP/1\.1" 500`

	// sortedMapOutput keeps the input, and adds what the awk reducer would read, under a name that jobs skip.
	sortedMapOutput = `ln "$@" . && mawk '{ for (i = 1; i <= NF; i++) n[$i]++ } END { for (w in n) print w, n[w] }' "$@" |
		sort | mawk '{ for (i = 0; i < $2; i++) print $1 "\t1" }' >_sorted`

	// tenBadLines spreads them over a copy of the input, and keeps the original under a name that jobs skip.
	tenBadLines = `mkdir _clean && ln "$@" _clean && mawk -v step="$(($(cat "$@" | wc -l) / 10))" '
		FNR == 1 { name = FILENAME; sub(/.*\//, "", name) }
		NR % step == int(step / 2) { print "#bad" >name }
		{ print >name }' "$@"`
	// pickyMapper does so little that the time of running it again is not hidden by the rest of the job.
	pickyMapper = `mawk '$1 == "#bad" { exit 1 } { print NF }'`
)

var (
	wordCounters = []peer{sheaf("wordcount"), duckDB(wordsQuery, "\t")}
	sorters      = []peer{sheaf("sort"), duckDB("SELECT line FROM lines ORDER BY line", "|")}
	wordcountAll = slices.Concat(wordCounters, []peer{
		limit("wordcount"), spark("wordcount", 2), hadoop("wordcount", 100),
	})
)

// square counts words with n reducers, and n maps or a few more, since no split is larger than its share.
func square(name string, n int) peer {
	return script(name, fmt.Sprintf(
		`./sheaf run wordcount -i "$IN" -o "$OUT" --reducers %d --split-size "$(($(cat "$@" | wc -c) / %[1]d))B"`, n))
}

var cases = slices.Concat(peerCases, inGroup(incrementalGroup, incrementalCases))

var peerCases = []benchCase{
	{group: "table", name: "wordcount", data: "text", peers: wordcountAll},
	{group: "table", name: "sort", data: "tera", ordered: true, peers: slices.Concat(sorters, []peer{
		limit("sort"), script("gnu", gnuSort+` -o "$OUT/part-00000" "$@"`).once(), spark("sort", 8), hadoop("sort", 256),
	})},
	{group: "table", name: "small", data: "text", maxSize: 3e6, moreRuns: 7, peers: wordcountAll},
	{group: "table", name: "awk", data: "text", derive: sortedMapOutput, scale: 0.25, peers: []peer{
		sheaf("--mapper", "mawk -f map.awk", "--reducer", "mawk -f reduce.awk"),
		script("pipe", `mawk -f map.awk "$@" | `+gnuSort+` | mawk -f reduce.awk >"$OUT/part-00000"`).once(),
		// The two programs side by side, with nothing to sort or move.
		script("awk", `mawk -f map.awk "$@" >/dev/null & mawk -f reduce.awk "$IN/_sorted" >"$OUT/part-00000"; wait $!`).once(),
	}},
	{group: "table", name: "empty", data: "ones", tasks: 10_000, peers: []peer{emptyTasks, sparkNoop}},

	{group: "shapes", name: "distinct", data: "distinct", scale: 0.25, peers: wordCounters},
	{group: "shapes", name: "urlcount", data: "urls", scale: 0.25, peers: wordCounters},
	{group: "shapes", name: "urlsort", data: "urls", scale: 0.25, ordered: true, peers: sorters},
	{group: "shapes", name: "skew", data: "skew", scale: 0.25, ordered: true, peers: sorters},
	{
		group: "shapes", name: "sorted", data: "tera", scale: 0.25, ordered: true, peers: sorters,
		derive: `sort "$@" | split -d -a 5 -C "$(wc -c <"$1")" - part-`,
	},
	{
		group: "shapes", name: "gzip", data: "text", scale: 0.25, peers: wordCounters,
		derive: `for file; do gzip -1 <"$file" >"${file##*/}.gz"; done`,
	},
	oneCompressedFile("gzip", "gz"), oneCompressedFile("zstd", "zst"), oneCompressedFile("bzip2", "bz2"), oneCompressedFile("xz", "xz"),
	{group: "shapes", name: "grep", data: "logs", scale: 0.25, moreRuns: 5, peers: []peer{
		sheaf("grep", "--param", "pattern="+grepPattern),
		script("gnu", `grep -hE '`+grepPattern+`' "$@" >"$OUT/part-00000"`),
		script("ripgrep", `../ripgrep/bin/rg --no-config -IN '`+grepPattern+`' "$@" >"$OUT/part-00000"`),
	}},
	{group: "shapes", name: "index", data: "text", scale: 0.25, ordered: true, peers: []peer{
		sheaf("./invertedindex"), duckDB(indexQuery, "\t", ", filename=true"),
	}},
	{group: "shapes", name: "pipeline", data: "text", scale: 0.25, peers: []peer{sheaf("-f", "pipeline.yaml"), threeJobs}},
	{group: "shapes", name: "bad-lines", data: "text", derive: tenBadLines, peers: []peer{
		sheaf("--mapper", pickyMapper, "--aggregate", "count", "--max-bad-records", "10"),
		{name: "clean", argv: func(p places) []string {
			p.in += "/_clean"
			return sheaf("--mapper", pickyMapper, "--aggregate", "count").argv(p)
		}},
	}},

	{group: "rows", name: "csv", tables: []string{"csv"}, peers: []peer{sheafSales, duckDBSales("csv"), polars("csv")}},
	{group: "rows", name: "jsonl", tables: []string{"events"}, peers: []peer{sheafEvents, duckDBRows(eventsQuery), polars("jsonl")}},
	{group: "rows", name: "parquet", tables: []string{"parquet"}, peers: []peer{sheafSales, duckDBSales("parquet"), polars("parquet")}},
	{group: "rows", name: "join", tables: []string{"csv", "customers"}, peers: []peer{sheafJoin, duckDBRows(joinQuery), polars("join")}},
	{group: "rows", name: "partition", tables: []string{"csv"}, byRegion: true, peers: []peer{sheafByRegion, duckDBByRegion}},
	{group: "rows", name: "one-csv", tables: []string{"one-csv", "csv"}, peers: []peer{sheafSales, eightFiles}},

	{group: "python", name: "sites", tables: []string{"events"}, writesJSON: true, peers: pythonEngines("sites")},
	{group: "python", name: "dedup", tables: []string{"documents"}, writesJSON: true, peers: pythonEngines("dedup")},
	{group: "python", name: "tiny", tables: []string{"events"}, maxSize: 16 << 10, writesJSON: true, peers: pythonEngines("sites")},

	gzipEach("each-5k", 5000, sheafEach, xargs, gnuParallel.once()),
	gzipEach("each-10k", 10_000, sheafEach.once(), xargs.once()),
	gzipEach("each-100k", 100_000, sheafEach.once(), xargs.once()),

	{group: "growth", name: "wordcount-cores", data: "text", peers: []peer{oneCore("wordcount"), sheaf("wordcount")}},
	{group: "growth", name: "sort-cores", data: "tera", ordered: true, peers: []peer{oneCore("sort"), sheaf("sort")}},
	{group: "growth", name: "wordcount-10x", data: "text", scale: 10, peers: []peer{
		sheaf("wordcount").once(), limit("wordcount").once(),
	}},
	// A copy shows what the disk needs, and that the sort kept every line.
	{group: "growth", name: "sort-10x", data: "tera", scale: 10, peers: []peer{
		sheaf("sort").once(), script("copy", `cat "$@" >"$OUT/part-00000" && sync "$OUT/part-00000"`).once(),
	}},
	{group: "growth", name: "csv-10x", tables: []string{"csv"}, scale: 10, peers: []peer{
		sheafSales.once(), duckDBSales("csv").once(), polars("csv").once(),
	}},
	{group: "growth", name: "join-10x", tables: []string{"csv", "customers"}, scale: 10, peers: []peer{
		sheafJoin.once(), duckDBRows(joinQuery).once(), polars("join").once(),
	}},
	{group: "growth", name: "sites-10x", tables: []string{"events"}, scale: 10, writesJSON: true, peers: []peer{
		sheafPython("sites").once(), pythonPeer("pool", "sites").once(),
	}},
	{group: "growth", name: "dedup-10x", tables: []string{"documents"}, scale: 10, writesJSON: true, peers: []peer{
		sheafPython("dedup").once(), pythonPeer("pool", "dedup").once(),
	}},
	{group: "growth", name: "pairs", data: "text", maxSize: 3e6, peers: []peer{square("sheaf", 500), square("100x100", 100)}},
	{group: "growth", name: "tasks-100k", data: "ones", tasks: 100_000, peers: []peer{planning, status, emptyTasks.once()}},
	{group: "growth", name: "tasks-1m", data: "ones", tasks: 1_000_000, peers: []peer{planning, status, emptyTasks.once()}},
	// Every line has the same key. The checksum shows that the reducer got all of them, in input order.
	{group: "growth", name: "hotkey", data: "hot", scale: 2, peers: []peer{
		sheaf("--reducer", "cksum", "--reducers", "1", "--memory", "64MiB"), script("pipe", `cat "$@" | cksum >"$OUT/part-00000"`),
	}},
}

// oneCompressedFile counts the words of a file that cannot be split. Its peer has the codec's own program decode it.
func oneCompressedFile(program, suffix string) benchCase {
	return benchCase{
		group: "shapes", name: "one-" + program, data: "text", scale: 0.125,
		derive: `cat "$@" | ` + program + ` -3 >part-00000.` + suffix,
		peers: []peer{
			sheaf("wordcount"),
			script("pipe", program+` -dc "$@" | ./sheaf run wordcount -i - -o "$OUT"`),
		},
	}
}
