import { get, poll } from "./api.js";
import { hashFor, counted, fragment } from "./dom.js";
import { jobPage } from "./job.js";
import { overviewPage } from "./overview.js";

// page is the page that is shown, for the token and job in openKey. pageAbort stops its polling.
let page;
let openKey;
let pageAbort;

function route() {
  const job = fragment().get("job");
  const key = `${fragment().get("token")} ${job}`;
  if (key !== openKey) {
    pageAbort?.abort();
    openKey = key;
    pageAbort = new AbortController();
    const { signal } = pageAbort;
    document.title = "Sheaf";
    document.getElementById("home").href = hashFor({});
    page = job ? jobPage(job, signal) : overviewPage(signal);
    document.querySelector("main").replaceChildren(...page.parts);
    poll(signal, async () => {
      const cluster = await get("cluster", signal);
      document.getElementById("site").textContent = describe(cluster);
      page.showCluster?.(cluster);
      if (cluster?.Problem) throw new Error(cluster.Problem);
    });
  }
  page.showTask?.(fragment().get("task"));
}

function describe(cluster) {
  if (!cluster) return "Jobs on this machine";
  return cluster.Leader ? `${cluster.Leader} leads · ${counted(cluster.Workers?.length ?? 0, "worker")}` : "No leader";
}

addEventListener("hashchange", route);
route();
