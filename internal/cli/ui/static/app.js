import { get, poll } from "./api.js";
import { counted, el, fragment, hashFor, show } from "./dom.js";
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
    openKey = key;
    openPage(job);
  }
  page.showTask?.(fragment().get("task"));
}

function openPage(job) {
  pageAbort?.abort();
  pageAbort = new AbortController();
  const { signal } = pageAbort;
  document.title = "Sheaf";
  document.getElementById("home").href = hashFor({});
  page = job ? jobPage(job, signal) : overviewPage(signal);
  document.querySelector("main").replaceChildren(...page.parts);
  poll(signal, () => refreshCluster(signal));
}

async function refreshCluster(signal) {
  const cluster = await get("cluster", signal);
  show(document.getElementById("site"), describe(cluster), (text) => [el("span", "", text)]);
  page.showCluster?.(cluster);
  if (cluster?.Problem) throw new Error(cluster.Problem);
}

function describe(cluster) {
  if (!cluster) return "Jobs on this machine";
  if (!cluster.Leader) return "No leader";
  return `${cluster.Leader} leads · ${counted(cluster.Workers?.length ?? 0, "worker")}`;
}

addEventListener("hashchange", route);
route();
