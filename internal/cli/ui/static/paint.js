// Paints the timeline on a canvas.
import { duration } from "./dom.js";

// Each highlight has a shape of its own, so that colour is not needed. Later ones are painted over earlier ones.
const marks = {
  slow: { colour: "--slow", glyph: "▼" },
  backup: { colour: "--backup", glyph: "◆" },
  lost: { colour: "--soft", glyph: "○" },
  failed: { colour: "--bad", glyph: "✕" },
};
const markRadius = 6.5;
const pale = 0.45;
const tickSpacing = 80;
const lineHeight = 12;
const minute = 60e3;
const hour = 60 * minute;

export class Painter {
  #context;
  #layout;
  #style;

  // style is the canvas's computed style, which has the page's colours.
  constructor(context, layout, style) {
    this.#context = context;
    this.#layout = layout;
    this.#style = style;
    context.textBaseline = "middle";
  }

  #use(colour) {
    this.#context.fillStyle = this.#style.getPropertyValue(colour);
  }

  #widthOf(text) {
    return this.#context.measureText(text).width;
  }

  axis() {
    const { from, to, scale, width, height } = this.#layout;
    const step = roundStep(tickSpacing / scale);
    for (let time = Math.ceil(from / step) * step; time <= to; time += step) {
      const x = Math.round(this.#layout.x(time));
      const text = tickLabel(time, step);
      this.#use("--line");
      this.#context.fillRect(x, 4, 1, height);
      this.#use("--soft");
      if (x + 4 + this.#widthOf(text) < width) this.#context.fillText(text, x + 4, 9);
    }
  }

  // Of names that would overlap, the first is painted.
  names() {
    const { names, namesAbove, left } = this.#layout;
    let lastY = 0;
    this.#use("--soft");
    for (const { text, y } of names) {
      if (y - lastY < lineHeight) continue;
      this.#context.fillText(this.#shortened(text), namesAbove ? left : 0, y);
      lastY = y;
    }
  }

  // A name loses its middle, since hosts' names often differ only at one end.
  #shortened(name) {
    const letters = [...name];
    let text = name;
    for (let half = Math.min(letters.length >> 1, 100); half > 0; half--) {
      if (this.#widthOf(text) <= this.#layout.nameWidth) break;
      text = [...letters.slice(0, half), "…", ...letters.slice(-half)].join("");
    }
    return text;
  }

  // Bars are painted on whole pixels, and one that would cover no new pixel of its lane is left out.
  bars(attempts, stageColours) {
    const reached = new Map();
    let current;
    for (const attempt of attempts) {
      const y = this.#layout.y(attempt);
      const right = Math.ceil(this.#layout.edges(attempt)[1]);
      if (right <= reached.get(y)) continue;
      reached.set(y, right);
      if (current !== stageColours[attempt.stage]) {
        current = stageColours[attempt.stage];
        this.#use(current);
      }
      this.#bar(attempt, attempt.kind === "succeeded" ? 1 : pale);
    }
  }

  #bar(attempt, opacity) {
    const { lane } = this.#layout;
    const [from, to] = this.#layout.edges(attempt);
    const left = Math.floor(from);
    const length = Math.ceil(to) - left;
    // Only bars that can spare them leave two pixels to their neighbours.
    const width = length > 6 ? length - 2 : Math.max(1, length);
    const height = lane > 4 ? lane - 2 : lane;
    this.#context.globalAlpha = opacity;
    this.#context.fillRect(left, Math.round(this.#layout.y(attempt)), width, Math.ceil(height));
    this.#context.globalAlpha = 1;
  }

  // A pause takes no time on the axis, so it is a dashed line.
  pauses(pauses) {
    const { height } = this.#layout;
    this.#use("--ink");
    for (const pause of pauses.filter(({ At }) => this.#layout.shows(At))) {
      const x = Math.round(this.#layout.x(pause.At));
      for (let y = lineHeight + 4; y < height; y += 6) this.#context.fillRect(x - 1, y, 2, 3);
    }
  }

  highlights(attempts) {
    const groups = Object.entries(marks).map(([name, mark]) => [mark, attempts.filter((a) => a.highlight === name)]);
    for (const [mark, group] of groups) {
      this.#use(mark.colour);
      for (const attempt of group) this.#bar(attempt, ["succeeded", "failed"].includes(attempt.kind) ? 0.85 : pale);
    }
    this.#context.textAlign = "center";
    this.#context.font = "bold 9px sans-serif";
    this.#context.strokeStyle = this.#style.getPropertyValue("--card");
    for (const [mark, group] of groups) this.#marks(group, mark);
  }

  // Of marks that would overlap, one is painted.
  #marks(attempts, { colour, glyph }) {
    const context = this.#context;
    const taken = new Set();
    for (const attempt of attempts) {
      const [left, right] = this.#layout.edges(attempt);
      const x = (left + right) / 2;
      const y = this.#layout.y(attempt) + this.#layout.lane / 2;
      const cell = `${x >> 3} ${y >> 3}`;
      if (taken.has(cell)) continue;
      taken.add(cell);
      context.beginPath();
      context.arc(x, y, markRadius, 0, 2 * Math.PI);
      this.#use(colour);
      context.fill();
      context.stroke();
      this.#use("--card");
      context.fillText(glyph, x, y + 0.5);
    }
  }
}

// roundStep returns the first round time that is at least so long.
function roundStep(least) {
  const unit = [hour, minute].find((length) => least > length / 2) ?? 10 ** Math.floor(Math.log10(least));
  const multiple = [1, 2, 5, 10, 20, 30].find((n) => n * unit >= least) ?? Math.ceil(least / unit);
  return multiple * unit;
}

// tickLabel gives exact seconds where duration would round neighbouring ticks to the same text.
function tickLabel(time, step) {
  let precision = minute;
  if (time < hour) precision = 1000;
  if (time < minute) precision = 100;
  return time >= 1000 && step < precision ? `${+(time / 1000).toFixed(4)} s` : duration(time);
}
