// A job in brief: its name, state and facts, why it waits, and the records that it has set aside.
import { counted, dateTime, duration, el, heading, joinFacts, size, state } from "./dom.js";

export function jobState(job) {
  if (job.State === "not answering") return state(job.State, "waiting");
  return state(job.State === "running" && job.Waiting ? "waiting" : job.State);
}

export const priorityOf = (job) => job.Priority !== "normal" && `${job.Priority} priority`;
export const currentStage = (job) => job.Stages.find((stage) => stage.Done < stage.Tasks);

export function titleOf({ job, history }) {
  const facts = [
    job.ID,
    `started ${dateTime(job.SubmittedAt)}`,
    job.Took > 0 && timeOf(job, history),
    priorityOf(job),
    `${size(job.InputBytes)} in ${counted(job.InputFiles, "file")} → ${job.Output}`,
  ];
  return [el("h1", "", job.Name, jobState(job)), el("p", "soft", joinFacts(facts))];
}

function timeOf(job, { Paused }) {
  const goesOn = ["running", "not answering"].includes(job.State);
  const took = `${goesOn ? "has run for" : "ran for"} ${duration(job.Took)}`;
  return Paused ? `${took}, not counting ${duration(Paused)} stopped` : took;
}

export function waitReason(job) {
  if (!job.Waiting) return [];
  if (job.State !== "running") return [el("p", "", job.Waiting)];
  const next = currentStage(job);
  return [
    heading("Waiting"),
    el("p", "", job.Waiting),
    next?.Needs && el("p", "soft", `Each task of ${next.Name} needs ${next.Needs}.`),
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
