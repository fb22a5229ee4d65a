// The first page: the cluster, if there is one, and the list of jobs.
import { get, poll } from "./api.js";
import { coordinatorList, workerList } from "./cluster.js";
import { count, dateTime, duration, el, heading, joinFacts, link, meter, note, show, size, sum, table, unlessZero } from "./dom.js";
import { currentStage, jobState, priorityOf } from "./summary.js";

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

function jobList({ Jobs, Total }) {
  if (!Total) return [heading("Jobs"), el("p", "soft", "None yet. Start one with `sheaf run`, and it shows here.")];
  const columns = [
    ["Job", "wrap", nameAndNotes],
    ["State", "", jobState],
    ["Progress", "", progress],
    ["Output", "wrap wide soft", (job) => job.Output],
    ["Input", "number wide", (job) => size(job.InputBytes)],
    ["Started", "number wide", (job) => dateTime(job.SubmittedAt)],
    ["Took", "number wide", (job) => unlessZero(job.Took, duration)],
  ];
  const shown = Jobs.length < Total ? `the latest ${count(Jobs.length)} of ${count(Total)}` : count(Total);
  return [heading("Jobs", shown), table(columns, Jobs)];
}

function nameAndNotes(job) {
  const needs = job.State === "running" && currentStage(job)?.Needs;
  return [
    link(job.Name || job.ID, { job: job.ID }),
    note(joinFacts([priorityOf(job), needs && `needs ${needs}`])),
    job.Waiting && el("span", "note reason", job.Waiting),
  ];
}

function progress(job) {
  const stages = job.Stages.filter((stage) => stage.Computes);
  const fraction = sum(stages, "Fraction") / Math.max(stages.length, 1);
  const current = job.State !== "succeeded" && currentStage(job);
  const words = current ? `${current.Name} ${count(current.Done)} of ${count(current.Tasks)}` : "";
  return [meter(fraction, job.State === "running" ? "--live" : "--chore"), el("span", "soft", words)];
}
