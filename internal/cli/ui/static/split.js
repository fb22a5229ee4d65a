// Draws what tasks have spent their time on. A split has the milliseconds of each activity.
import { duration, el } from "./dom.js";

export const activities = ["Code", "Sorting", "Shuffle", "Storage"];

export const totalTime = (split) => activities.reduce((sum, activity) => sum + split[activity], 0);

// swatch is a small square in the colour of a CSS variable.
export function swatch(colour) {
  const square = el("span", "swatch");
  square.style.setProperty("--colour", `var(${colour})`);
  return square;
}

export const colourOf = (activity) => `--${activity.toLowerCase()}`;

// splitBar fills its width if the split takes the whole time.
export function splitBar(split, whole = totalTime(split)) {
  const spent = activities.filter((activity) => split[activity] > 0);
  const parts = spent.map((activity) => {
    const part = swatch(colourOf(activity));
    part.style.width = `${(100 * split[activity]) / whole}%`;
    return part;
  });
  return el("span", "split", parts);
}

// splitWithFigures is nothing for a task that has reported no times.
export function splitWithFigures(split) {
  if (!totalTime(split)) return null;
  const figures = activities.map((activity) => {
    const text = `${activity.toLowerCase()} ${duration(split[activity])}`;
    return el("span", "", swatch(colourOf(activity)), text);
  });
  return el("div", "legend", splitBar(split), figures);
}
