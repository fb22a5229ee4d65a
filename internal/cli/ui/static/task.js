import { get, poll } from "./api.js";
import { el, heading, show } from "./dom.js";

// A line of a log starts with a label of this width, as in "  stderr   ". The later lines of a text have a blank one.
const labelWidth = 11;

// taskPanel shows the log of one task of the job at path, and keeps it fresh. Its show takes "STAGE/TASK", or null for none.
export function taskPanel(path, signal) {
  const part = el("section");
  let chosen, polling;
  return {
    part,
    show(at) {
      if (at === chosen) return;
      chosen = at;
      polling?.abort();
      polling = new AbortController();
      show(part, null, () => []);
      if (/^\d+\/\d+$/.test(at)) keepFresh(part, `${path}/${at}`, AbortSignal.any([signal, polling.signal]));
    },
  };
}

function keepFresh(part, path, signal) {
  let version = "";
  poll(signal, async () => {
    const log = await get(`${path}?unless=${encodeURIComponent(version)}`, signal);
    const isNew = !part.firstChild;
    if (log.Unchanged || signal.aborted || !showLog(part, log.Text)) return;
    version = log.Version;
    if (isNew) part.scrollIntoView({ block: "nearest" });
  });
}

// showLog changes nothing, and returns false, while that would take a selected line away.
function showLog(part, text) {
  const lines = text.trimEnd().split("\n").map(lineOf);
  const keys = new Set(lines.map((line) => line.dataset.key));
  const old = part.querySelector("pre");
  const selection = getSelection();
  const selected = [...(old?.children ?? [])].filter((line) => !selection.isCollapsed && selection.containsNode(line, true));
  if (selected.some((line) => !keys.has(line.dataset.key))) return false;
  // A reader who has scrolled to the end wants to stay there.
  const staysAtEnd = selected.length === 0 && old?.scrollTop > 0 && old.scrollHeight - old.scrollTop - old.clientHeight < 2;
  show(part, text, () => [heading("Task"), el("pre", "log", lines)]);
  if (staysAtEnd) old.scrollTop = old.scrollHeight;
  return true;
}

// A line of stderr is known by its text, and so keeps its element, and its place on the screen, while those before it
// leave the tail. Any other line is known by its start, since its figures change.
function lineOf(text) {
  const line = el("div", "", text || "\n"); // An empty element would have no height.
  const label = text.slice(0, labelWidth);
  line.dataset.key = ["stderr", ""].includes(label.trim()) ? `|${text.slice(labelWidth)}` : label;
  return line;
}
