import { get } from "./api.js";
import { el, heading, show } from "./dom.js";

// taskPanel shows the log of one task of the job at path. Its show takes "STAGE/TASK", or null for none.
export function taskPanel(path, signal) {
  const part = el("section");
  let chosen;
  return {
    part,
    async show(at) {
      chosen = at;
      const text = /^\d+\/\d+$/.test(at) && (await get(`${path}/${at}`, signal).catch((error) => error.message));
      if (chosen !== at) return;
      show(part, text, () => (text ? [heading("Task"), el("pre", "", text)] : []));
      part.scrollIntoView({ block: "nearest" });
    },
  };
}
