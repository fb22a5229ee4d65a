import { el, fragment, show } from "./dom.js";

const pollInterval = 1000;
const longestClick = 1000;
const errors = new Map();

const pause = (ms) => new Promise((wake) => setTimeout(wake, ms));

export async function get(path, signal) {
  const headers = { Authorization: `Bearer ${encodeURIComponent(fragment().get("token"))}` };
  const response = await fetch(`api/${path}`, { headers, signal }).catch(() => {
    throw new Error("The dashboard does not answer. Is `sheaf ui` still running?");
  });
  if (!response.ok) throw new Error((await response.text()).trim());
  const answer = await response.json();
  await endOfClick();
  signal?.throwIfAborted();
  return answer;
}

// A click is lost if new data moves its link between the press and the release, so an answer waits for the release.
async function endOfClick() {
  const deadline = performance.now() + longestClick;
  while (document.querySelector("a:active") && performance.now() < deadline) await pause(50);
}

// showError shows or, without a message, clears the error of one polling step.
function showError(step, message) {
  if (message) errors.set(step, message);
  else errors.delete(step);
  const distinct = [...new Set(errors.values())];
  show(document.getElementById("trouble"), distinct, (texts) => texts.map((text) => el("div", "", text)));
}

// poll repeats a step until the signal aborts: at once if the step returns true, and otherwise after a pause.
// After an error the page keeps what it shows.
export async function poll(signal, step) {
  while (!signal.aborted) {
    let again = false;
    try {
      again = !document.hidden && (await step());
      showError(step);
    } catch (error) {
      if (!signal.aborted) showError(step, error.message);
    }
    await pause(again ? 50 : pollInterval);
  }
  showError(step);
}
