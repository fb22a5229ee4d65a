import { get, poll } from "./api.js";
import { count, counted, duration, el, heading, link, meter, dateTime, show, size, state, table } from "./dom.js";

const workersShown = 500;

export const jobState = (job) => state(job.State === "running" && job.Waiting ? "waiting" : job.State);

export function overviewPage(signal) {
  const [jobs, coordinators, workers] = [el("section"), el("section", "half"), el("section", "half")];
  poll(signal, async () => show(jobs, await get("jobs", signal), jobList));
  return {
    parts: [coordinators, workers, jobs],
    showCluster(cluster) {
      if (!cluster) return;
      show(coordinators, cluster, coordinatorList);
      show(workers, cluster.Leader ? cluster.Workers ?? [] : null, workerList);
    },
  };
}

function progress(job) {
  const stages = job.Stages.filter((stage) => stage.Computes);
  const now = job.Stages.find((stage) => stage.Done < stage.Tasks);
  const fraction = stages.reduce((sum, stage) => sum + stage.Fraction / stages.length, 0);
  const words = now && job.State !== "succeeded" ? `${now.Name} ${count(now.Done)} of ${count(now.Tasks)}` : "";
  return [meter(fraction, job.State === "running" ? "--live" : "--chore"), el("span", "soft wide", words)];
}

function jobList({ Jobs, Total }) {
  if (!Total) return [heading("Jobs"), el("p", "soft", "None yet. Start one with `sheaf run`, and it shows here.")];
  return [heading("Jobs", Jobs.length < Total ? `the latest ${count(Jobs.length)} of ${count(Total)}` : count(Total)), table([
    ["Job", "text", (job) => link(job.Name || job.ID, { job: job.ID })],
    ["State", "", jobState],
    ["Progress", "", progress],
    ["Output", "text wide soft", (job) => job.Output],
    ["Input", "number wide", (job) => size(job.InputBytes)],
    ["Started", "number wide", (job) => dateTime(job.SubmittedAt)],
    ["Took", "number", (job) => (job.Took ? duration(job.Took) : "")],
  ], Jobs)];
}

function coordinatorList({ Leader, Coordinators = [] }) {
  return [heading("Coordinators"), table([
    ["Name", "", (c) => c.Name],
    ["State", "", (c) => state(c.Problem ? "down" : c.Name === Leader ? "leader" : "up")],
    ["Address", "soft wide", (c) => c.Address],
    ["Version", "text soft wide", (c) => c.Version],
    ["Store", "number", (c) => (c.StoreQuota ? `${size(c.StoreBytes)} of ${size(c.StoreQuota)}` : "")],
  ], Coordinators), ...Coordinators.filter((c) => c.Problem).map((c) => el("p", "soft", `${c.Name}: ${c.Problem}`))];
}

function workerList(workers) {
  if (!workers?.length) return [heading("Workers"), el("p", "soft", workers ? "None. Start one with `sheaf worker`." : "Only a leader knows them.")];
  const sum = (field) => workers.reduce((total, w) => total + w[field], 0);
  const note = `${count(sum("Running"))} of ${counted(sum("Slots"), "slot")} busy`;
  return [heading("Workers", workers.length > workersShown ? `${note}; the first ${workersShown} of ${count(workers.length)}` : note),
    el("div", "plot", table([
      ["Name", "text", (w) => w.Name],
      ["State", "", (w) => state(w.Draining ? "draining" : "up")],
      ["Slots", "", (w) => [meter(w.Running / w.Slots), `${w.Running} of ${w.Slots}`]],
      ["Version", "text soft wide", (w) => `${w.Version} ${w.Platform}`],
    ], workers.slice(0, workersShown)))];
}
