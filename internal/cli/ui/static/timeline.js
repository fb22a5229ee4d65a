import { el } from "./dom.js";
import { Layout } from "./layout.js";
import { Painter } from "./paint.js";

const shortestDrag = 6;

// A Timeline is a canvas that shows attempts by worker. Dragging across it zooms in, and a double click zooms out.
export class Timeline {
  canvas = el("canvas");
  #attempts;
  #stageColours;
  #pauses;
  #layout;
  #zoom;
  #dragFrom;

  // point gets the attempt under the pointer, or undefined. choose gets one that was clicked.
  constructor(attempts, { point, choose, signal }) {
    const { canvas } = this;
    this.#attempts = attempts;
    canvas.role = "img";
    canvas.onpointermove = (event) => point(this.#attemptAt(event));
    canvas.onpointerdown = (event) => {
      this.#dragFrom = event.offsetX;
    };
    canvas.onpointerleave = () => {
      this.#dragFrom = undefined;
      point();
    };
    canvas.onpointerup = (event) => this.#release(event, choose);
    canvas.ondblclick = () => this.#zoomTo(undefined);
    addEventListener("resize", () => this.#draw(), { signal });
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.#draw(), { signal });
  }

  show(stageColours, pauses) {
    this.#stageColours = stageColours;
    this.#pauses = pauses;
    this.#draw();
  }

  #release(event, choose) {
    const ends = [this.#dragFrom ?? event.offsetX, event.offsetX].sort((a, b) => a - b);
    if (ends[1] - ends[0] >= shortestDrag) {
      this.#zoomTo(ends.map((x) => this.#layout.timeAt(x)));
      return;
    }
    const attempt = this.#attemptAt(event);
    if (attempt) choose(attempt);
  }

  #zoomTo(span) {
    this.#zoom = span;
    this.#draw();
  }

  // A highlighted attempt is preferred, since it is painted on top and may be thinner than a pixel.
  #attemptAt({ offsetX: x, offsetY: y }) {
    const { all } = this.#attempts;
    const highlighted = all.find((a) => a.highlight && this.#layout.touches(a, x, y, 5));
    return highlighted ?? all.find((a) => this.#layout.touches(a, x, y, 0.5));
  }

  #draw() {
    const { canvas } = this;
    const width = canvas.clientWidth;
    if (!width) return;
    const style = getComputedStyle(canvas);
    const font = `11px ${style.fontFamily}`;
    const context = canvas.getContext("2d");
    context.font = font;
    const measure = (text) => context.measureText(text).width;
    this.#layout = new Layout(this.#attempts, { width, zoom: this.#zoom, measure });

    // A new size resets the context.
    canvas.width = width * devicePixelRatio;
    canvas.height = this.#layout.height * devicePixelRatio;
    canvas.style.height = `${this.#layout.height}px`;
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = font;
    this.#paint(new Painter(context, this.#layout, style));
  }

  #paint(painter) {
    const visible = this.#attempts.all.filter((a) => this.#layout.shows(a.start, a.end));
    painter.axis();
    painter.names();
    painter.bars(visible.filter((a) => !a.highlight), this.#stageColours);
    painter.pauses(this.#pauses);
    painter.highlights(visible.filter((a) => a.highlight));
  }
}
