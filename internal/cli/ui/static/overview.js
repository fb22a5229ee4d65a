// The first page: the cluster, if there is one, and the list of jobs.
import { get, poll } from "./api.js";
import { coordinatorList, workerList } from "./cluster.js";
import { count, dateTime, duration, el, heading, link, meter, show, size, state, table } from "./dom.js";

export function overviewPage(signal) {
  const coordinators = el("section", "overview half");
  const workers = el("section", "overview half");
  const jobs = el("section", "overview jobs");
  poll(signal, async () => show(jobs, await get("jobs", signal), jobList));
  return {
    parts: [coordinators, workers, jobs],
    showCluster(cluster) {
      if (!cluster) return;
      show(coordinators, cluster.Coordinators ?? [], coordinatorList);
      show(workers, cluster, workerList);
    },
  };
}

export function jobState(job) {
  if (job.State === "not answering") return state(job.State, "waiting");
  return state(job.State === "running" && job.Waiting ? "waiting" : job.State);
}

function jobList({ Jobs, Total }) {
  if (!Total) return [heading("Jobs"), el("p", "soft", "None yet. Start one with `sheaf run`, and it shows here.")];
  const columns = [
    ["Job", "name", nameAndNotes],
    ["State", "", jobState],
    ["Progress", "", progress],
    ["Output", "name wide soft", (job) => job.Output],
    ["Input", "number wide", (job) => size(job.InputBytes)],
    ["Started", "number wide", (job) => dateTime(job.SubmittedAt)],
    ["Took", "number wide", (job) => (job.Took ? duration(job.Took) : "")],
  ];
  const note = Jobs.length < Total ? `the latest ${count(Jobs.length)} of ${count(Total)}` : count(Total);
  return [heading("Jobs", note), table(columns, Jobs)];
}

const currentStage = (job) => job.Stages.find((stage) => stage.Done < stage.Tasks);

function nameAndNotes(job) {
  const needs = job.State === "running" && currentStage(job)?.Needs;
  const placement = [
    job.Priority !== "normal" && `${job.Priority} priority`,
    needs && `needs ${needs.replaceAll(",", ", ")}`,
  ].filter(Boolean);
  return [
    link(job.Name || job.ID, { job: job.ID }),
    placement.length > 0 && el("span", "note", placement.join(" · ")),
    job.Waiting && el("span", "note reason", job.Waiting),
  ];
}

function progress(job) {
  const stages = job.Stages.filter((stage) => stage.Computes);
  const fraction = stages.reduce((sum, stage) => sum + stage.Fraction / stages.length, 0);
  const current = job.State !== "succeeded" && currentStage(job);
  const words = current ? `${current.Name} ${count(current.Done)} of ${count(current.Tasks)}` : "";
  return [meter(fraction, job.State === "running" ? "--live" : "--chore"), el("span", "soft wide", words)];
}
