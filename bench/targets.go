//go:build linux

package main

// A target is one row of `scripts/bench targets`: a figure of Sheaf's, the one that it is divided by, and the ratio to reach.
type target struct {
	name, work  string
	sheaf, peer figure
	// most is the largest ratio that meets the target. Zero means that the ratio is only reported.
	most float64
	// charted puts the case in the chart, where others join its two programs. They run only if there is a chart to draw.
	charted bool
	others  []string
	// slowOthers run once.
	slowOthers bool
}

// beside is the target of a case whose programs are Sheaf and one peer.
func beside(name, work, peer string, most float64) target {
	return target{name: name, work: work, sheaf: timeOf{name, "sheaf"}, peer: timeOf{name, peer}, most: most}
}

func (t target) chartedWith(others ...string) target {
	t.charted, t.others = true, others
	return t
}

func (t target) chartedWithSlow(others ...string) target {
	t.slowOthers = true
	return t.chartedWith(others...)
}

// sinceRelease is the target of a Go benchmark's metric, beside the same in the last release.
func sinceRelease(name, work string, of goBenchmark, metric, unit string, most float64) target {
	old := of
	old.revision = release
	return target{name: name, work: work, sheaf: metricOf{of, metric, unit}, peer: metricOf{old, metric, unit}, most: most}
}

const release = "277d818"

var (
	wideShuffle  = goBenchmark{dir: "./bench/cluster", pattern: "WideShuffle$"}
	millionTasks = goBenchmark{dir: "./coord", pattern: "LargeJob/^1000000$"}
)

// The slowest come last, so that a run that is interrupted has most of its rows.
var targets = []target{
	beside("csv", "CSV group-by", "duckdb", 0.67).chartedWith("polars"),
	beside("jsonl", "JSON Lines group-by", "duckdb", 1).chartedWith("polars"),
	beside("parquet", "Parquet group-by", "duckdb", 1.5).chartedWith("polars"),
	beside("join", "join", "duckdb", 1).chartedWith("polars"),
	beside("sites", "Python `sites`", "pool", 1).chartedWithSlow("pyspark", "dask"),
	beside("dedup", "Python `dedup`", "pool", 1).chartedWithSlow("pyspark", "dask"),
	beside("wordcount", "word count", "limit", 1.25).chartedWithSlow("duckdb"),
	beside("sort", "sort", "limit", 2).chartedWithSlow("duckdb"),
	beside("small", "small word count", "duckdb", 1).chartedWith(),
	beside("grep", "`grep`", "gnu", 0.7).chartedWith(),
	beside("pipeline", "a pipeline of three steps", "jobs", 0.8),
	beside("pairs", "500 maps × 500 reducers, over 100 × 100", "100x100", 8),
	{
		name: "wordcount-10x", work: "word count of ten times the input", most: 11,
		sheaf: timeOf{"wordcount-10x", "sheaf"}, peer: timeOf{"wordcount", "sheaf"},
	},
	sinceRelease("wide-shuffle", "2,000 maps × 500 reducers on three workers", wideShuffle, "s", "s", 0.2),
	sinceRelease("leader-memory", "a million tasks: the leader's memory", millionTasks, "heap-MiB", "MiB", 0.25),
	sinceRelease("leader-load", "a million tasks: a new leader's load", millionTasks, "load-s", "s", 0.25),

	beside("one-gzip", "word count of one gzip file", "pipe", 0),
	beside("one-zstd", "word count of one zstd file", "pipe", 0),
	beside("one-bzip2", "word count of one bzip2 file", "pipe", 0),
	beside("one-xz", "word count of one xz file", "pipe", 0),
	{
		name: "slow-link", work: "a sort at 1 Gbit/s of lines that compress, over that of random lines",
		sheaf: metricOf{goBenchmark{dir: "./bench/cluster", pattern: "SlowLink/logs"}, "s", "s"},
		peer:  metricOf{goBenchmark{dir: "./bench/cluster", pattern: "SlowLink/tera"}, "s", "s"},
	},
	{
		name: "incremental", work: "`--incremental` with one new log in a hundred",
		sheaf: timeOf{"incremental-logs", "next"}, peer: timeOf{"incremental-logs", "plain"},
	},
}
