// The table of stages: their progress, sizes, times and memory.
import { quantile } from "./attempts.js";
import { count, counted, duration, el, heading, joinFacts, meter, note, size, table, unlessZero } from "./dom.js";
import { activities, colourOf, splitBar, swatch, totalTime } from "./split.js";

const histogramBins = 24;

// stageColours gives two colours in turn to the stages that map or reduce, and a third to the others.
export function stageColours(stages) {
  const computing = stages.filter((stage) => stage.Computes);
  return stages.map((stage) => (stage.Computes ? `--stage${computing.indexOf(stage) % 2}` : "--chore"));
}

// stageRows adds to each stage its step's name, and what the attempts tell of it.
export function stageRows(stages, nodes, attempts) {
  const colours = stageColours(stages);
  const steps = nodes.filter((node) => node.Kind === "step");
  return stages.map((stage, i) => {
    const { times, sizes } = attempts.stages[i];
    return {
      ...stage,
      colour: colours[i],
      step: steps.length > 1 ? steps.find((step) => step.Stages.includes(i))?.Name : "",
      times: spread(times, duration),
      sizes: stage.Computes && sizes.length > 1 ? spread(sizes, size) : "",
      bins: times.length > 1 ? binsOf(times) : null,
    };
  });
}

function spread(sorted, format) {
  if (sorted.length < 2) return sorted.length ? format(sorted[0]) : "";
  // A narrow cell may break the line between the two, but not before a unit.
  return joinFacts([quantile(sorted, 0.5), sorted.at(-1)].map((n) => format(n).replaceAll(" ", "\u00a0")));
}

function binsOf(sorted) {
  const bins = new Array(histogramBins).fill(0);
  const top = sorted.at(-1) || 1;
  for (const value of sorted) bins[Math.min(histogramBins - 1, Math.floor((histogramBins * value) / top))]++;
  return bins;
}

export function stageList(rows) {
  const longest = Math.max(...rows.map((stage) => totalTime(stage.Time)));
  const columns = [
    ["Stage", "wrap lead", nameOf],
    ["Tasks done", "lead", tasksOf],
    ["Read", "number", (stage) => [unlessZero(stage.BytesIn, size), note(stage.sizes)]],
    ["Written", "number", writtenBy],
    ["Task time", "number", (stage) => [stage.times, stage.bins && histogram(stage.bins, stage.colour)]],
    ["Peak memory", "number", (stage) => unlessZero(stage.PeakMemory, size)],
    ...activities.map((activity) => [activity, "number", (stage) => timeOf(stage, activity)]),
    ["All tasks' time", "bar", (stage) => totalTime(stage.Time) > 0 && splitBar(stage.Time, longest)],
  ];
  return [heading("Stages", "pairs are a task's median · max"), stacking(table(columns, rows))];
}

// stacking puts its column's title on each cell, for a narrow screen, where a row's cells are stacked.
function stacking(stageTable) {
  const [titles, ...rows] = stageTable.rows;
  for (const cell of rows.flatMap((row) => [...row.cells])) {
    cell.dataset.title = titles.cells[cell.cellIndex].textContent;
  }
  for (const title of titles.cells) {
    if (activities.includes(title.textContent)) title.prepend(swatch(colourOf(title.textContent)));
  }
  stageTable.className = "stacking";
  return stageTable;
}

function nameOf(stage) {
  const step = stage.step !== stage.Name && stage.step;
  return [stage.Name, note(step), note(stage.Needs && `needs ${stage.Needs}`)];
}

function tasksOf(stage) {
  const counts = [
    [stage.Running, "running"],
    [stage.Failed, "failed"],
    [stage.Kept, "kept"],
    [stage.Reused > stage.Kept ? stage.Reused : 0, "reused"], // Kept tasks may count as reused too.
  ];
  const words = counts.filter(([n]) => n > 0).map(([n, what]) => `${count(n)} ${what}`);
  return [meter(stage.Fraction, stage.colour), `${count(stage.Done)} of ${count(stage.Tasks)}`, note(words.join(", "))];
}

// Less than this would be shown as 0 ms.
const shortestTime = 0.05;
const timeOf = ({ Time }, activity) => (Time[activity] >= shortestTime ? duration(Time[activity]) : "");

function writtenBy({ BytesOut, Spills }) {
  return [unlessZero(BytesOut, size), note(Spills && counted(Spills, "spill"))];
}

// Heights are square roots, so that one straggler shows beside thousands of usual tasks.
function histogram(bins, colour) {
  const tallest = Math.max(...bins);
  const bars = bins.map((n) => {
    const bar = el("span");
    bar.style.height = n ? `${12 + 88 * Math.sqrt(n / tallest)}%` : "0";
    return bar;
  });
  const chart = el("span", "histogram", bars);
  chart.style.setProperty("--colour", `var(${colour})`);
  return chart;
}
