// The panel around the timeline: its title, its legend, and a line about the attempt under the pointer.
import { count, counted, duration, el, hashFor, heading, joinFacts, show, size, state } from "./dom.js";
import { highlights, taskAddress, taskName } from "./slow.js";
import { swatch } from "./split.js";
import { stageColours } from "./stages.js";
import { Timeline } from "./timeline.js";

const help = "Click an attempt for its log. Drag to zoom in, and double-click to zoom out.";
// With more stages than this, the legend would only repeat two colours.
const mostStagesInLegend = 6;

export function timelinePanel(attempts, signal) {
  const part = el("section");
  const title = el("div");
  const legend = el("div", "legend");
  const pointed = el("p", "soft", help);
  pointed.id = "pointed";
  let stages;

  const timeline = new Timeline(attempts, {
    signal,
    point(attempt) {
      pointed.textContent = attempt ? describe(attempt, stages, attempts.workers) : help;
    },
    choose(attempt) {
      location.hash = hashFor(taskAddress(attempt.stage, attempt.task));
    },
  });

  return {
    part,
    show(update) {
      stages = update.stages;
      if (!attempts.all.length) return part.replaceChildren();
      if (!part.firstChild) part.append(title, el("div", "plot", timeline.canvas), legend, pointed);
      const summary = `${counted(attempts.all.length, "attempt")} on ${counted(attempts.workers.length, "worker")}`;
      timeline.canvas.ariaLabel = summary;
      show(title, update.loading ? `${summary}, loading…` : summary, (note) => [heading("Timeline", note)]);
      if (!update.changed) return;
      timeline.show(stageColours(stages), update.pauses);
      const counts = highlights.map((highlight) => attempts.all.filter((a) => a.highlight === highlight).length);
      show(legend, { stages, counts, pauses: update.pauses }, legendOf);
    },
  };
}

function describe(attempt, stages, workers) {
  const name = taskName(stages, attempt.stage, attempt.task);
  const facts = [
    `${name} ${attempt.kind}${attempt.backup ? " (backup)" : ""} on ${workers[attempt.worker]}`,
    duration(attempt.took),
    `${size(attempt.bytesIn)} in, ${size(attempt.bytesOut)} out`,
  ];
  return joinFacts(facts);
}

function legendOf({ stages, counts, pauses }) {
  const colours = stageColours(stages);
  const stageKeys = stages.length > mostStagesInLegend
    ? [el("span", "soft", swatch("--stage0"), swatch("--stage1"), "stages in turn")]
    : stages.map((stage, i) => el("span", "soft", swatch(colours[i]), stage.Name));
  const markKey = (highlight, i) => counts[i] > 0 && state(`${count(counts[i])} ${highlight}`, highlight);
  return [
    ...stageKeys,
    el("span", "soft", "pale: running, outrun or cancelled"),
    pauses.length > 0 && el("span", "soft", "dashed: a pause, which is left out"),
    pauses.some((pause) => pause.Changed) && el("span", "soft", "attempts that a change discarded are not drawn"),
    ...highlights.map(markKey),
  ];
}
