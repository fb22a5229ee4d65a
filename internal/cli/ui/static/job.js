// The page of one job. It asks for updates, and hands them to the modules that draw its parts.
import { get, poll } from "./api.js";
import { Attempts } from "./attempts.js";
import { timelinePanel } from "./chart.js";
import { el, heading, show, table } from "./dom.js";
import { stepGraph } from "./graph.js";
import { pauseList } from "./history.js";
import { longRunningList, notableAttempts, notableList, stragglerList } from "./slow.js";
import { stageList, stageRows } from "./stages.js";
import { rejectedRecords, titleOf, waitReason } from "./summary.js";
import { taskPanel } from "./task.js";

export function jobPage(id, signal) {
  const path = `jobs/${encodeURIComponent(id)}`;
  const attempts = new Attempts();
  const timeline = timelinePanel(attempts, signal);
  const task = taskPanel(path, signal);
  const parts = {
    title: el("div"),
    waiting: el("section", "notice"),
    report: el("section", "report"),
    stragglers: el("section", "notice"),
    longRunning: el("section"),
    rejected: el("section", "notice"),
    pauses: el("section"),
    steps: el("section"),
    stages: el("section"),
    timeline: timeline.part,
    task: task.part,
    notable: el("section", "half"),
    counters: el("section", "half"),
  };

  function showJob(update) {
    const { Job: job, Stages: stages, History: history } = update;
    document.title = `${job.Name} · Sheaf`;
    parts.report.classList.toggle("alarm", job.State === "failed");
    show(parts.title, { job, history }, titleOf);
    show(parts.waiting, job, waitReason);
    show(parts.report, update.Report, (text) => [text && el("pre", "", text)]);
    show(parts.stragglers, { stages, tasks: update.Stragglers }, stragglerList);
    show(parts.longRunning, { stages, tasks: update.LongRunning }, longRunningList);
    show(parts.rejected, update.Rejected, rejectedRecords);
    show(parts.pauses, { job, history }, pauseList);
    show(parts.steps, { nodes: update.Graph, stages, state: job.State }, stepGraph);
    show(parts.counters, update.Counters, counterList);
  }

  function showAttempts(update) {
    const stages = update.Stages;
    const changed = attempts.merge(update.Timeline);
    timeline.show({ stages, pauses: update.History.Pauses, changed, loading: update.Timeline.More });
    show(parts.stages, stageRows(stages, update.Graph, attempts), stageList);
    if (changed) show(parts.notable, { stages, rows: notableAttempts(attempts) }, notableList);
  }

  poll(signal, async () => {
    const update = await get(`${path}?since=${attempts.version}`, signal);
    showJob(update);
    showAttempts(update);
    return update.Timeline.More;
  });

  return { parts: Object.values(parts), showTask: task.show };
}

function counterList(rows) {
  if (!rows.length) return [];
  const columns = [
    ["Name", "wrap", ([name]) => name],
    ["Value", "number", ([, value]) => value],
  ];
  return [heading("Counters"), table(columns, rows)];
}
