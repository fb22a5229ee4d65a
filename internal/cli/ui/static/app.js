import { get, poll } from "./api.js";
import { address, counted, place } from "./dom.js";
import { jobPage } from "./job.js";
import { overviewPage } from "./overview.js";

let page, open, leaving;

function route() {
  const job = place().get("job"), key = `${place().get("token")} ${job}`;
  if (key !== open) {
    leaving?.abort();
    [open, leaving] = [key, new AbortController()];
    const { signal } = leaving;
    document.title = "Sheaf";
    document.getElementById("home").href = address({});
    page = job ? jobPage(job, signal) : overviewPage(signal);
    document.querySelector("main").replaceChildren(...page.parts);
    poll(signal, async () => {
      const cluster = await get("cluster", signal);
      document.getElementById("site").textContent = describe(cluster);
      page.showCluster?.(cluster);
      if (cluster?.Problem) throw new Error(cluster.Problem);
    });
  }
  page.showTask?.(place().get("task"));
}

function describe(cluster) {
  if (!cluster) return "Jobs on this machine";
  return cluster.Leader ? `${cluster.Leader} leads · ${counted(cluster.Workers?.length ?? 0, "worker")}` : "No leader";
}

addEventListener("hashchange", route);
route();
