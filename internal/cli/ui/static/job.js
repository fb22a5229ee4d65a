import { get, poll } from "./api.js";
import { Attempts, quantile } from "./attempts.js";
import { hashFor, count, counted, duration, el, heading, link, meter, dateTime, show, size, state, table } from "./dom.js";
import { jobState } from "./overview.js";
import { taskPanel } from "./task.js";
import { Timeline } from "./timeline.js";

const notableShown = 12;
const highlights = ["failed", "lost", "slow", "backup"];

export function jobPage(id, signal) {
  const [title, report, stages, chart] = [el("div"), el("section"), el("section"), el("section")];
  const [notable, counters] = [el("section", "half"), el("section", "half")];
  const [chartTitle, legend, pointed] = [el("div"), el("div", "legend"), Object.assign(el("p", "soft"), { id: "pointed" })];
  const attempts = new Attempts();
  const path = `jobs/${encodeURIComponent(id)}`;
  const name = (a) => `${job.Stages[a.stage].Name}/${a.task}`;
  const where = (a) => ({ job: id, task: `${a.stage}/${a.task}` });
  const point = (a) => (pointed.textContent = a
    ? `${name(a)} ${a.kind}${a.backup ? " (backup)" : ""} on ${attempts.workers[a.worker]} · ${duration(a.took)} · ${size(a.bytesIn)} in, ${size(a.bytesOut)} out`
    : "Click an attempt for its log. Drag to zoom in, and double-click to zoom out.");
  const timeline = new Timeline({ point, choose: (a) => a && (location.hash = hashFor(where(a))), signal });
  const task = taskPanel(path, signal);
  let job;
  point();

  poll(signal, async () => {
    const update = await get(`${path}?since=${attempts.version}`, signal);
    job = update.Job;
    // The stages that map or reduce take two colours in turn.
    const computing = job.Stages.filter((stage) => stage.Computes);
    const colours = job.Stages.map((stage) => (stage.Computes ? `--stage${computing.indexOf(stage) % 2}` : "--chore"));
    document.title = `${job.Name} · Sheaf`;
    show(title, job, titleOf);
    report.classList.toggle("alarm", job.State === "failed");
    show(report, update.Report, (text) => [text && el("pre", "", text)]);
    show(counters, update.Counters, counterList);
    if (attempts.merge(update.Timeline)) {
      if (!chart.firstChild && attempts.all.length) chart.append(chartTitle, el("div", "plot", timeline.canvas), legend, pointed);
      timeline.show(attempts, colours);
      const highlighted = highlights.map((highlight) => attempts.all.filter((a) => a.highlight === highlight).sort((a, b) => b.took - a.took));
      timeline.canvas.ariaLabel = `${counted(attempts.all.length, "attempt")} on ${counted(attempts.workers.length, "worker")}`;
      show(legend, [job.Stages.map((stage) => stage.Name), highlighted.map((list) => list.length)], (data) => legendOf(...data, colours));
      const share = Math.floor(notableShown / highlighted.filter((list) => list.length).length);
      show(notable, highlighted.flatMap((list) => list.slice(0, share)), (rows) => notableList(rows, attempts.workers, name, where));
    }
    show(chartTitle, `${timeline.canvas.ariaLabel}${update.Timeline.More ? ", loading…" : ""}`, (note) => [heading("Timeline", note)]);
    show(stages, [job.Stages, attempts.ended.length], () => stageList(job, attempts, colours));
    return update.Timeline.More;
  });

  return {
    parts: [title, report, stages, chart, task.part, notable, counters],
    showTask: task.show,
  };
}

function titleOf(job) {
  const facts = [job.ID, `started ${dateTime(job.SubmittedAt)}`, job.Took && duration(job.Took),
    `${size(job.InputBytes)} in ${counted(job.InputFiles, "file")} → ${job.Output}`];
  return [el("h1", "", job.Name, jobState(job)), el("p", "soft", facts.filter(Boolean).join(" · ")), job.Waiting && el("p", "", job.Waiting)];
}

function legendOf(stages, counts, colours) {
  return [
    ...stages.map((name, i) => el("span", "soft", meter(1, colours[i]), name)),
    el("span", "soft", "pale: running or outrun"),
    ...highlights.map((highlight, i) => counts[i] > 0 && el("span", `state ${highlight}`, `${count(counts[i])} ${highlight}`)),
  ];
}

// Heights are square roots, so that one straggler shows beside thousands of usual tasks.
function histogram(sorted, colour) {
  const bins = new Array(24).fill(0);
  const top = sorted.at(-1) || 1;
  for (const value of sorted) bins[Math.min(bins.length - 1, Math.floor((bins.length * value) / top))]++;
  const chart = el("span", "histogram", bins.map((n) => {
    const bar = el("span");
    bar.style.height = n ? `${12 + 88 * Math.sqrt(n / Math.max(...bins))}%` : "0";
    return bar;
  }));
  chart.style.setProperty("--colour", `var(${colour})`);
  return chart;
}

function stageList(job, attempts, colours) {
  const rows = job.Stages.map((stage, i) => ({ ...stage, ...attempts.stages[i], colour: colours[i] }));
  const spread = (sorted, format) => (sorted.length ? `${format(quantile(sorted, 0.5))} · ${format(sorted.at(-1))}` : "");
  const some = (n, format) => (n ? format(n) : "");
  return [table([
    ["Stage", "", (s) => s.Name],
    ...(rows.some((s) => s.Step) ? [["Step", "text wide", (s) => s.Step]] : []),
    ["Tasks done", "", (s) => [meter(s.Fraction, s.colour), `${count(s.Done)} of ${count(s.Tasks)}`]],
    ["Running", "number wide", (s) => some(s.Running, count)],
    ["Failed", "number wide", (s) => some(s.Failed, count)],
    ["In", "number wide", (s) => some(s.BytesIn, size)],
    ["Out", "number wide", (s) => some(s.BytesOut, size)],
    ["Records out", "number wide", (s) => some(s.RecordsOut, count)],
    ["Input: median · max", "number wide", (s) => (s.Computes ? spread(s.sizes, size) : "")],
    ["Time: median · max", "number", (s) => spread(s.times, duration)],
    ["Task times", "wide", (s) => (s.times.length > 1 ? histogram(s.times, s.colour) : "")],
  ], rows)];
}

function notableList(rows, workers, name, where) {
  return rows.length ? [heading("Worth a look", "the longest of each kind"), table([
    ["Task", "", (a) => link(name(a), where(a))],
    ["Why", "", (a) => state(a.highlight)],
    ["Worker", "text", (a) => workers[a.worker]],
    ["Input", "number wide", (a) => (a.bytesIn ? size(a.bytesIn) : "")],
    ["Took", "number", (a) => (a.took ? duration(a.took) : "")],
  ], rows)] : [];
}

function counterList(rows) {
  return rows.length ? [heading("Counters"), table([["Name", "text", ([name]) => name], ["Value", "number", ([, value]) => value]], rows)] : [];
}
