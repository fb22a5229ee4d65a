// The graph of a job's inputs, steps and results, with the rows that pass between them.
import { count, counted, el, heading, size, state, sum, table } from "./dom.js";
import { laneDrawings } from "./lanes.js";

const list = new Intl.ListFormat("en-GB");

export function stepGraph({ nodes, stages, state: jobState }) {
  if (!nodes.length) return [];
  const drawings = laneDrawings(nodes);
  const rows = nodes.map((node, i) => ({
    ...node,
    drawing: drawings[i],
    stages: node.Stages?.map((stage) => stages[stage]),
    // To read only the row above needs no words.
    sources: node.Reads.some((read) => read !== i - 1) ? node.Reads.map((read) => nodes[read].Name) : [],
  }));
  const columns = [
    ["", "lanes", lanesOf],
    ["", "wrap", (row) => nameOf(row, jobState)],
    ["", "outcome", (row) => row.stages && outcomeOf(row.stages)],
    ["Rows in", "number", rowsIn],
    ["Rows out", "number", rowsOut],
  ];
  const graph = table(columns, rows);
  graph.className = "graph";
  return [heading("Steps"), graph];
}

// The drawing is laid over its cell, to be as tall as the row, so something else must give the cell its width.
function lanesOf({ drawing }) {
  const spacer = el("div", "", drawing);
  spacer.style.width = `${drawing.getAttribute("width")}px`;
  return spacer;
}

const nameOf = (row, jobState) => [el("span", row.Kind, row.Name), el("span", "soft", noteOn(row, jobState))];

function noteOn({ Kind, sources, Files, Bytes, Format }, jobState) {
  if (Kind === "step") return sources.length ? `from ${list.format(sources)}` : "";
  if (Kind === "result" && jobState !== "succeeded") return "not published";
  return [Files > 0 && counted(Files, "file"), size(Bytes), Format].filter(Boolean).join(", ");
}

// A sample is left out of the counts, since the map after it reads the same rows.
const computing = (stages) => stages.filter((stage) => stage.Computes);

function rowsIn({ stages }) {
  const first = stages && computing(stages)[0];
  return first?.Done ? count(first.RecordsIn) : "";
}

function rowsOut({ stages, Records }) {
  return stages?.at(-1).Done ? count(Records) : "";
}

function outcomeOf(stages) {
  return [progressOf(stages), el("span", "tag", reuseOf(stages))];
}

function progressOf(stages) {
  if (stages.some((stage) => stage.FailedTheJob)) return state("failed");
  const done = sum(stages, "Done");
  const tasks = sum(stages, "Tasks");
  if (done === tasks) return state("done", "succeeded");
  const isRunning = sum(stages, "Running") > 0;
  if (!done && !isRunning) return state("not begun", "");
  return state(`${count(done)} of ${counted(tasks, "task")}`, isRunning ? "running" : "");
}

// reuseOf says what the step has kept from before a pause, or reused of an earlier run.
function reuseOf(stages) {
  const tasks = sum(stages, "Tasks");
  const kept = sum(stages, "Kept");
  const reused = sum(stages, "Reused");
  const share = (n, word) => (n === tasks ? word : `${word} ${count(n)} of ${counted(tasks, "task")}`);
  if (reused > kept) return share(reused, "reused");
  if (kept) return share(kept, "kept");
  if (!stages.some((stage) => stage.Begun)) return "";
  return sum(stages, "Done") === tasks ? "ran again" : "runs again";
}
