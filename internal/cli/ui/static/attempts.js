// The kinds of attempt, by their numbers in rows.go.
const kinds = ["succeeded", "failed", "lost", "outrun", "running", "cancelled", "stopped"];

// Attempts is the page's copy of a job's timeline. Times are milliseconds from the job's submission.
export class Attempts {
  version = 0;
  #blocks = new Map();

  // merge takes the server's update, and reports whether the picture has changed.
  merge({ Version, Anew, Workers, Blocks, Running }) {
    const changed = Anew || Blocks.length > 0 || this.running.length > 0 || Running.some((rows) => rows.length);
    if (Anew) this.#blocks.clear();
    for (const { Stage, Index, Rows } of Blocks) {
      this.#blocks.set(`${Stage}/${Index}`, Rows.map((row) => parse(Stage, row)));
    }
    this.version = Version;
    this.workers = Workers;
    this.running = Running.flatMap((rows, stage) => rows.map((row) => parse(stage, row)));
    if (Anew || Blocks.length) {
      this.ended = [...this.#blocks.values()].flat().sort(byStart);
      this.stages = measure(this.ended, Running.length);
    }
    if (!changed) return false;
    this.all = this.ended.concat(this.running).sort(byStart);
    this.lanes = assignLanes(this.all, Workers.length);
    for (const a of this.all) a.highlight = highlightOf(a, this.stages[a.stage].times);
    return true;
  }
}

const byStart = (a, b) => a.start - b.start;

function parse(stage, [task, kind, copy, worker, start, length, bytesIn, bytesOut]) {
  return {
    stage, task, kind: kinds[kind], backup: copy > 0, worker, start: start / 1000, end: (start + length) / 1000,
    took: length / 1000, bytesIn, bytesOut, lane: 0, highlight: "",
  };
}

export const quantile = (sorted, q) => sorted[Math.floor(q * (sorted.length - 1))];

// measure gives each stage its winners' times and sizes, sorted.
function measure(ended, count) {
  const winners = Array.from({ length: count }, () => []);
  for (const a of ended) {
    if (a.kind === "succeeded") winners[a.stage].push(a);
  }
  const sorted = (list, field) => new Float64Array(list.map((a) => a[field])).sort();
  return winners.map((list) => ({ times: sorted(list, "took"), sizes: sorted(list, "bytesIn") }));
}

// highlightOf says why an attempt should stand out, if it should.
function highlightOf(a, times) {
  if (a.kind === "failed" || a.kind === "lost") return a.kind;
  if (a.backup) return "backup";
  return times.length && a.took >= Math.max(1000, 2 * quantile(times, 0.5)) ? "slow" : "";
}

// assignLanes puts each attempt in the first free lane of its worker, and returns how many lanes each worker has.
function assignLanes(attempts, workers) {
  const laneEnds = Array.from({ length: workers }, () => []);
  for (const a of attempts) {
    const own = laneEnds[a.worker];
    const free = own.findIndex((end) => end <= a.start);
    a.lane = free < 0 ? own.length : free;
    own[a.lane] = a.end;
  }
  return laneEnds.map((own) => own.length);
}
