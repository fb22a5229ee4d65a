// The lists of coordinators and workers on the first page.
import { count, counted, dateTime, el, heading, joinFacts, meter, note, size, state, sum, table } from "./dom.js";

const workersShown = 500;

// Any other state of a coordinator means that it is up, but cannot do its work.
const coordinatorLooks = { leader: "leader", follower: "up", down: "down" };

export function coordinatorList(coordinators) {
  const columns = [
    ["Name", "wrap", (c) => [c.Name, note(c.Address)]],
    ["State", "", (c) => state(c.State, coordinatorLooks[c.State] ?? "waiting")],
    ["Version", "wrap soft wide", (c) => c.Version],
    ["Store", "number", storeSpace],
  ];
  const problems = coordinators.filter((c) => c.Problem).map((c) => el("p", "soft", `${c.Name}: ${c.Problem}`));
  return [heading("Coordinators"), table(columns, coordinators), ...problems];
}

const storeSpace = (c) => (c.StoreQuota ? `${size(c.StoreBytes)} of ${size(c.StoreQuota)}` : "");

export function workerList({ Leader, Workers = [], DeadWorkers = [] }) {
  if (!Leader) return [heading("Workers"), el("p", "soft", "Only a leader knows them.")];
  const columns = [
    ["Name", "wrap", (w) => [w.Name, note(w.Offers)]],
    ["State", "", (w) => state(w.State, w.DiedAt ? "down" : w.State)],
    ["Slots", "", slots],
    ["Version", "wrap soft wide", (w) => `${w.Version} ${w.Platform}`],
  ];
  // The dead come first, so that they are seen in a long list.
  const rows = [...DeadWorkers, ...Workers.slice(0, workersShown)];
  return [
    heading("Workers", summary(Workers, DeadWorkers)),
    rows.length > 0 && el("div", "plot", table(columns, rows)),
    Workers.length === 0 && el("p", "soft", "None is up. Start one with `sheaf worker`."),
  ];
}

function slots(worker) {
  if (worker.DiedAt) return `since ${dateTime(worker.DiedAt)}`;
  return [meter(worker.Running / worker.Slots), `${worker.Running} of ${worker.Slots}`];
}

function summary(workers, dead) {
  const facts = [
    workers.length > 0 && `${count(sum(workers, "Running"))} of ${counted(sum(workers, "Slots"), "slot")} busy`,
    dead.length > 0 && `${count(dead.length)} dead`,
    workers.length > workersShown && `the first ${workersShown} of ${count(workers.length)} are shown`,
  ];
  return joinFacts(facts);
}
