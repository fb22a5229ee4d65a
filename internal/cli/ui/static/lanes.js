// Draws a graph as `git log --graph` does: a row for each node, and a line down from it to the last node that reads it.
// Unlike boxes and arrows, that fits a phone, and leaves the names as much room as they need.

const widestLane = 16;
const allLanes = 96;
const margin = 8;
// nodeY is the middle of a row's first line of text.
const nodeY = 15;
const colours = 5;

// laneDrawings returns an SVG element for each node's row. A node's Reads are indexes of earlier nodes.
export function laneDrawings(nodes) {
  const rows = assignLanes(nodes);
  const lanes = Math.max(...rows.map((row) => row.below.length));
  const pitch = Math.min(widestLane, allLanes / lanes);
  const x = (lane) => margin + lane * pitch;
  return rows.map((row, i) => svg("svg", { width: x(lanes - 1) + margin, "aria-hidden": true }, drawRow(nodes[i], row, x)));
}

// assignLanes puts each node in the first free lane. above and below say whose line is in each lane, or null.
function assignLanes(nodes) {
  const lastReader = new Map(nodes.flatMap((node, i) => node.Reads.map((read) => [read, i])));
  let above = [];
  return nodes.map((node, i) => {
    const below = above.map((owner) => (lastReader.get(owner) > i ? owner : null));
    const ending = above.findIndex((owner) => lastReader.get(owner) === i);
    const free = [...below, null].indexOf(null);
    const lane = ending >= 0 ? ending : free;
    below[lane] = lastReader.has(i) ? i : null;
    const row = { lane, above, below };
    above = below;
    return row;
  });
}

function drawRow(node, { lane, above, below }, x) {
  const lines = [];
  const colour = (of) => `lane lane${of % colours}`;
  for (const [at, owner] of below.entries()) {
    if (owner === null) continue;
    lines.push(svg("line", { class: colour(at), x1: x(at), x2: x(at), y1: at === lane ? nodeY : 0, y2: "100%" }));
  }
  for (const from of node.Reads.map((read) => above.indexOf(read))) {
    const turn = Math.sign(lane - from) * Math.min(nodeY, Math.abs(x(lane) - x(from)));
    const d = `M ${x(from)} 0 q 0 ${nodeY} ${turn} ${nodeY} H ${x(lane)}`;
    lines.push(svg("path", { class: colour(from), d }));
  }
  return [...lines, mark(node.Kind, `${colour(lane)} ${node.Kind}`, x(lane))];
}

// A step is a circle, and files are squares.
function mark(kind, className, x) {
  if (kind === "step") return svg("circle", { class: className, cx: x, cy: nodeY, r: 4.5 });
  return svg("rect", { class: className, x: x - 4.5, y: nodeY - 4.5, width: 9, height: 9, rx: 1.5 });
}

// svg is given only numbers and this file's own words, never a user's text.
function svg(tag, attributes, children = []) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}
