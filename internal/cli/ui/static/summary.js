// The top of a job's page: its name and facts, why it waits, and the records that it has set aside.
import { counted, dateTime, duration, el, heading, size } from "./dom.js";
import { jobState } from "./overview.js";
import { needsOf } from "./stages.js";

export function titleOf({ job, history }) {
  const facts = [
    job.ID,
    `started ${dateTime(job.SubmittedAt)}`,
    job.Took > 0 && timeOf(job, history),
    job.Priority !== "normal" && `${job.Priority} priority`,
    `${size(job.InputBytes)} in ${counted(job.InputFiles, "file")} → ${job.Output}`,
  ];
  return [el("h1", "", job.Name, jobState(job)), el("p", "soft", facts.filter(Boolean).join(" · "))];
}

function timeOf(job, { Paused }) {
  const took = `${job.State === "running" ? "has run for" : "ran for"} ${duration(job.Took)}`;
  return Paused ? `${took}, not counting ${duration(Paused)} stopped` : took;
}

export function waitReason({ job, stages }) {
  if (!job.Waiting) return [];
  if (job.State !== "running") return [el("p", "", job.Waiting)];
  const next = stages.find((stage) => stage.Done < stage.Tasks);
  return [
    heading("Waiting"),
    el("p", "", job.Waiting),
    next?.Needs && el("p", "soft", `Each task of ${next.Name} needs ${needsOf(next)}.`),
  ];
}

export function rejectedRecords(rejected) {
  if (!rejected) return [];
  return [
    heading(`Set aside ${counted(rejected.Count, "bad record")}`, "such as"),
    el("pre", "", rejected.Example),
    el("p", "soft", rejected.Where),
  ];
}
