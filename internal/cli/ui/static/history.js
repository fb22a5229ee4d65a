// The times that a job has stopped and gone on, what changed meanwhile, and what was kept.
import { dateTime, duration, el, heading, state } from "./dom.js";

export function pauseList({ job, history }) {
  if (!history.Pauses.length) return [];
  const terms = [
    ...history.Pauses.flatMap((pause) => term(state(pause.Why), describe(pause))),
    ...term("Kept", history.Kept),
    ...term(job.State === "succeeded" ? "Ran" : "Runs", history.Runs),
  ];
  return [heading("History"), el("dl", "", terms)];
}

const term = (name, description) => [el("dt", "", name), el("dd", "", description)];

function describe({ StartedAt, Length, Changed }) {
  const when = `${dateTime(StartedAt)}, and went on ${duration(Length)} later`;
  return Changed ? [`${when} with a change of `, el("strong", "", Changed)] : `${when} with no change`;
}
