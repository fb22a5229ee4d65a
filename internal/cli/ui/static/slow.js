// The tasks to look at first: those that held the job up, that have run longest, or that went wrong.
import { duration, el, fragment, heading, joinFacts, link, size, state, table, unlessZero } from "./dom.js";
import { splitWithFigures } from "./split.js";

const notableShown = 12;

export const highlights = ["failed", "lost", "slow", "backup"];

export const taskName = (stages, stage, task) => `${stages[stage].Name}/${task}`;
export const taskAddress = (stage, task) => ({ job: fragment().get("job"), task: `${stage}/${task}` });
const taskLink = (stages, stage, task) => link(taskName(stages, stage, task), taskAddress(stage, task));

export function stragglerList({ stages, tasks }) {
  return tasks.map((task) => {
    const log = link(`Log of ${taskName(stages, task.Stage, task.Task)}`, taskAddress(task.Stage, task.Task));
    const detail = el("p", "", `${task.Detail} `, log);
    return el("div", "entry", heading(task.Headline), detail, splitWithFigures(task.Time));
  });
}

export function longRunningList({ stages, tasks }) {
  if (!tasks.length) return [];
  return [heading("Running longest"), ...tasks.map((task) => longRunning(stages, task))];
}

function longRunning(stages, task) {
  const facts = [
    task.Copy > 0 && "backup",
    `${duration(task.Age)} on ${task.Worker}`,
    task.BytesTotal > 0 && `has read ${size(task.BytesIn)} of ${size(task.BytesTotal)}`,
    task.Status,
  ];
  const line = el("p", "facts",
    taskLink(stages, task.Stage, task.Task),
    task.Input && el(task.Key ? "span" : "strong", "", task.Input),
    task.Key && el("strong", "", `key ${task.Key}`),
    el("span", "soft", joinFacts(facts)));
  const entry = el("div", "entry", line, splitWithFigures(task.Time));
  entry.dataset.key = `${task.Stage}/${task.Task}/${task.Copy}`;
  return entry;
}

// notableAttempts returns the longest attempts of each highlight, which share the rows evenly.
export function notableAttempts({ all, workers }) {
  const highlighted = Map.groupBy(all.filter((a) => a.highlight), (a) => a.highlight);
  const share = Math.floor(notableShown / highlighted.size);
  const longest = (highlight) => (highlighted.get(highlight) ?? []).sort((a, b) => b.took - a.took).slice(0, share);
  return highlights.flatMap(longest).map((a) => ({ ...a, workerName: workers[a.worker] }));
}

export function notableList({ stages, rows }) {
  if (!rows.length) return [];
  const columns = [
    ["Task", "wrap", (a) => taskLink(stages, a.stage, a.task)],
    ["Why", "", (a) => state(a.highlight)],
    ["Worker", "wrap", (a) => a.workerName],
    ["Input", "number wide", (a) => unlessZero(a.bytesIn, size)],
    ["Took", "number", (a) => unlessZero(a.took, duration)],
  ];
  return [heading("Worth a look", "the longest of each kind"), table(columns, rows)];
}
