import { duration, el } from "./dom.js";

const axis = 22;
const margin = 8;
const preferredHeight = 380;
const maxHeight = 8000;
const highlightColours = { slow: "--slow", backup: "--backup", lost: "--soft", failed: "--bad" };
const glyphs = { slow: "▼", backup: "◆", lost: "○", failed: "✕" };

// A Timeline draws attempts by worker. Dragging across it zooms in, and a double click zooms out.
export class Timeline {
  canvas = el("canvas");
  #zoom;
  #dragFrom;

  constructor({ point, choose, signal }) {
    const { canvas } = this;
    canvas.role = "img";
    canvas.onpointerdown = (event) => (this.#dragFrom = event.offsetX);
    canvas.onpointerleave = () => {
      this.#dragFrom = undefined;
      point();
    };
    canvas.onpointermove = (event) => point(this.#at(event));
    canvas.onpointerup = (event) => {
      const ends = [this.#dragFrom ?? event.offsetX, event.offsetX].sort((a, b) => a - b);
      if (ends[1] - ends[0] < 6) return choose(this.#at(event));
      this.#zoom = ends.map((x) => this.from + (x - this.left) / this.scale);
      this.draw();
    };
    canvas.ondblclick = () => {
      this.#zoom = undefined;
      this.draw();
    };
    addEventListener("resize", () => this.draw(), { signal });
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.draw(), { signal });
  }

  show(attempts, stageColours) {
    Object.assign(this, { attempts, stageColours });
    this.draw();
  }

  #x = (time) => this.left + (time - this.from) * this.scale;
  #y = (a) => this.tops[a.worker] + a.lane * this.lane;

  // #at prefers a highlighted attempt, since it is drawn on top and may be thinner than a pixel.
  #at({ offsetX: x, offsetY: y }) {
    const near = (a, slack) => Math.abs(y - this.#y(a) - this.lane / 2) <= Math.max(this.lane / 2, slack) &&
      x >= this.#x(a.start) - slack && x <= this.#x(a.end) + slack;
    return this.attempts?.all.find((a) => a.highlight && near(a, 5)) ?? this.attempts?.all.find((a) => near(a, 0.5));
  }

  #layOut(width) {
    const { all, workers, lanes } = this.attempts;
    const span = all.reduce(([from, to], a) => [Math.min(from, a.start), Math.max(to, a.end)], [Infinity, 1]);
    [this.from, this.to] = this.#zoom ?? [Math.min(span[0], span[1] - 1), span[1]];
    this.left = width < 600 ? 64 : 104;
    this.scale = (width - this.left - margin) / (this.to - this.from);
    const total = lanes.reduce((sum, n) => sum + n, 0);
    const gap = Math.min(8, Math.ceil(100 / workers.length));
    this.lane = Math.min(18, Math.max(preferredHeight / total, 1), maxHeight / total);
    this.tops = [];
    let y = axis;
    for (const w of [...workers.keys()].sort((a, b) => workers[a].localeCompare(workers[b], "en", { numeric: true }))) {
      this.tops[w] = y + gap / 2;
      y += lanes[w] * this.lane + gap;
    }
    return Math.ceil(y) + 4;
  }

  draw() {
    const { canvas } = this;
    const width = canvas.clientWidth;
    if (!this.attempts || !width) return;
    const height = this.#layOut(width);
    const style = getComputedStyle(canvas);
    const colour = (name) => style.getPropertyValue(name);
    canvas.width = width * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    canvas.style.height = `${height}px`;
    const context = canvas.getContext("2d");
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = `11px ${style.fontFamily}`;
    context.textBaseline = "middle";
    this.#drawFrame(context, colour, width, height);
    context.beginPath();
    context.rect(this.left - 8, 0, width, height);
    context.clip();
    const visible = this.attempts.all.filter((a) => a.end >= this.from && a.start <= this.to);
    this.#drawBars(context, colour, visible);
    this.#drawHighlights(context, colour, visible.filter((a) => a.highlight));
  }

  #drawFrame(context, colour, width, height) {
    // Ticks are at round times, at least 80 pixels apart.
    const least = 80 / this.scale;
    const unit = [3600e3, 60e3].find((u) => least > u / 2) ?? 10 ** Math.floor(Math.log10(least));
    const step = unit * ([1, 2, 5, 10, 20, 30].find((n) => n * unit >= least) ?? Math.ceil(least / unit));
    const label = (text, x, y) => { context.fillStyle = colour("--soft"); context.fillText(text, x, y); };
    const rule = (...box) => { context.fillStyle = colour("--line"); context.fillRect(...box.map(Math.round)); };
    for (let time = Math.ceil(this.from / step) * step; time <= this.to; time += step) {
      const fine = step < (time < 60e3 ? 100 : time < 3600e3 ? 1000 : 60e3) && time >= 1000;
      const text = fine ? `${+(time / 1000).toFixed(4)} s` : duration(time);
      const x = this.#x(time);
      rule(x, 4, 1, height);
      if (x + 4 + context.measureText(text).width < width) label(text, x + 4, 9);
    }
    let labelled = 0;
    for (const [w, top] of [...this.tops.entries()].sort((a, b) => a[1] - b[1])) {
      const middle = top + (this.attempts.lanes[w] * this.lane) / 2;
      if (middle - labelled < 12) continue;
      let name = this.attempts.workers[w].slice(0, 40);
      while (context.measureText(name).width > this.left - 10) name = name.slice(0, -2) + "…";
      label(name, 0, middle);
      labelled = middle;
    }
  }

  // Bars are drawn on whole pixels, and one that would cover no new pixel of its lane is left out.
  #drawBars(context, colour, visible) {
    const stages = this.stageColours.map(colour);
    const thick = this.lane > 4 ? this.lane - 2 : this.lane;
    const reached = new Map();
    const bar = (a, left, right) => context.fillRect(left, Math.round(this.#y(a)), Math.max(1, right - left - (right - left > 6 ? 2 : 0)), Math.ceil(thick));
    const edges = (a) => [Math.floor(this.#x(Math.max(a.start, this.from))), Math.ceil(this.#x(Math.min(a.end, this.to)))];
    let currentColour;
    for (const a of visible) {
      const [left, right] = edges(a);
      const y = this.#y(a);
      if (a.highlight || right <= reached.get(y)) continue;
      reached.set(y, right);
      if (currentColour !== stages[a.stage]) {
        currentColour = stages[a.stage];
        context.fillStyle = currentColour;
      }
      context.globalAlpha = a.kind === "succeeded" ? 1 : 0.45;
      bar(a, left, right);
    }
    for (const [highlight, name] of Object.entries(highlightColours)) {
      context.fillStyle = colour(name);
      for (const a of visible.filter((a) => a.highlight === highlight)) {
        context.globalAlpha = a.kind === "succeeded" || a.kind === "failed" ? 0.85 : 0.45;
        bar(a, ...edges(a));
      }
    }
    context.globalAlpha = 1;
  }

  // Each highlight has a shape of its own, so that colour is not needed. Of those that would overlap, one is drawn.
  #drawHighlights(context, colour, highlighted) {
    Object.assign(context, { textAlign: "center", strokeStyle: colour("--card"), font: "bold 9px sans-serif" });
    for (const [highlight, name] of Object.entries(highlightColours)) {
      const taken = new Set();
      const disc = colour(name);
      const glyph = colour("--card");
      for (const a of highlighted.filter((a) => a.highlight === highlight)) {
        const x = (this.#x(Math.max(a.start, this.from)) + this.#x(Math.min(a.end, this.to))) / 2;
        const y = this.#y(a) + this.lane / 2;
        const cell = `${x >> 3} ${y >> 3}`;
        if (taken.has(cell)) continue;
        taken.add(cell);
        context.beginPath();
        context.arc(x, y, 6.5, 0, 2 * Math.PI);
        context.fillStyle = disc;
        context.fill();
        context.stroke();
        context.fillStyle = glyph;
        context.fillText(glyphs[highlight], x, y + 0.5);
      }
    }
  }
}
