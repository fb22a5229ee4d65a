import { el, place } from "./dom.js";

const every = 1000;
const troubles = new Map();

export async function get(path, signal) {
  const headers = { Authorization: `Bearer ${encodeURIComponent(place().get("token"))}` };
  const response = await fetch(`api/${path}`, { headers, signal }).catch(() => {
    throw new Error("The dashboard does not answer. Is `sheaf ui` still running?");
  });
  if (!response.ok) throw new Error((await response.text()).trim());
  return response.json();
}

function complain(who, message) {
  if (message) troubles.set(who, message);
  else troubles.delete(who);
  document.getElementById("trouble").replaceChildren(...[...new Set(troubles.values())].map((text) => el("div", "", text)));
}

// poll repeats a step until the signal, and at once if the step returns true. After an error, what is shown stays.
export async function poll(signal, step) {
  while (!signal.aborted) {
    let hurry = false;
    try {
      hurry = !document.hidden && (await step());
      complain(step);
    } catch (error) {
      if (!signal.aborted) complain(step, error.message);
    }
    await new Promise((wake) => setTimeout(wake, hurry ? 50 : every));
  }
  complain(step);
}
