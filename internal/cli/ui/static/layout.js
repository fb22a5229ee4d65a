// Where things go on the timeline. Each worker has a band, with a lane for each attempt that it ran at once.

const axisHeight = 22;
const rightMargin = 8;
const preferredHeight = 380;
// maxHeight is well within what a canvas may have.
const maxHeight = 8000;
const tallestLane = 18;
const nameHeight = 15;
const namePadding = 14;

export class Layout {
  // zoom is the span of time to show, or undefined for all of it. measure gives the width of a text.
  constructor(attempts, { width, zoom, measure }) {
    this.width = width;
    [this.from, this.to] = zoom ?? spanOf(attempts.all);
    this.#placeNames(attempts.workers, measure);
    this.scale = (width - this.left - rightMargin) / (this.to - this.from);
    this.#placeBands(attempts);
  }

  // Names that would take much of the width go above their bands, if there is room for that.
  #placeNames(workers, measure) {
    const needed = Math.max(...workers.map(measure)) + namePadding;
    const available = this.width / 4;
    this.namesAbove = needed > available && workers.length * nameHeight < maxHeight / 2;
    this.left = this.namesAbove ? rightMargin : Math.ceil(Math.min(needed, available));
    this.nameWidth = this.namesAbove ? this.width - this.left : this.left - namePadding;
  }

  #placeBands({ workers, lanes }) {
    const allLanes = lanes.reduce((sum, n) => sum + n, 0);
    const gap = Math.min(8, Math.ceil(100 / workers.length));
    const byName = [...workers.keys()].sort((a, b) => workers[a].localeCompare(workers[b], "en", { numeric: true }));
    this.lane = Math.min(tallestLane, Math.max(preferredHeight / allLanes, 1), maxHeight / allLanes);
    this.tops = [];
    this.names = [];
    let y = axisHeight;
    for (const worker of byName) {
      const height = lanes[worker] * this.lane;
      const top = y + gap / 2 + (this.namesAbove ? nameHeight : 0);
      this.tops[worker] = top;
      this.names.push({ text: workers[worker], y: this.namesAbove ? top - nameHeight / 2 : top + height / 2 });
      y = top + height + gap / 2;
    }
    this.height = Math.ceil(y) + 4;
  }

  x(time) {
    return this.left + (time - this.from) * this.scale;
  }

  timeAt(x) {
    return this.from + (x - this.left) / this.scale;
  }

  y(attempt) {
    return this.tops[attempt.worker] + attempt.lane * this.lane;
  }

  shows(from, to = from) {
    return to >= this.from && from <= this.to;
  }

  // edges returns the left and the right end of what is shown of an attempt.
  edges(attempt) {
    return [this.x(Math.max(attempt.start, this.from)), this.x(Math.min(attempt.end, this.to))];
  }

  // touches reports whether a point is within slack pixels of an attempt.
  touches(attempt, x, y, slack) {
    const fromMiddle = Math.abs(y - this.y(attempt) - this.lane / 2);
    if (fromMiddle > Math.max(this.lane / 2, slack)) return false;
    return x >= this.x(attempt.start) - slack && x <= this.x(attempt.end) + slack;
  }
}

// spanOf is at least a millisecond long.
function spanOf(all) {
  let from = Infinity;
  let to = 1;
  for (const attempt of all) {
    from = Math.min(from, attempt.start);
    to = Math.max(to, attempt.end);
  }
  return [Math.min(from, to - 1), to];
}
