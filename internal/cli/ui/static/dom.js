import { patchChildren } from "./patch.js";

// Every text reaches the page through el, as textContent, and so is never markup.
export function el(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  if (children.length === 1 && typeof children[0] === "string") element.textContent = children[0];
  else element.append(...children.flat().filter(Boolean).map(asNode));
  return element;
}

const asNode = (child) => (child instanceof Node ? child : el("span", "", child));

const shown = new WeakMap();

// show makes a part look like the nodes that build returns for the data. It copies their text, attributes and onclick
// to the elements that are already there, so build must make new nodes each time, and keep no reference to them.
export function show(part, data, build) {
  const json = JSON.stringify(data);
  if (shown.get(part) === json) return;
  shown.set(part, json);
  patchChildren(part, build(data).filter(Boolean));
}

// The URL's fragment holds the token, and the job and task that are shown.
export const fragment = () => new URLSearchParams(location.hash.slice(1));
export const hashFor = (to) => "#" + new URLSearchParams({ token: fragment().get("token") ?? "", ...to });
export const link = (text, to) => Object.assign(el("a", "", text), { href: hashFor(to) });
export const heading = (title, note) => el("h2", "", title, note && el("span", "soft", note));
export const note = (text) => text && el("span", "note", text);
export const state = (words, look = words) => el("span", `state ${look}`, words);

// A column is a title, a class, and a function that gives a row's cell.
export function table(columns, rows) {
  const titles = columns.map(([title, className]) => el("th", className, title));
  return el("table", "", el("tr", "", titles), rows.map((row) => tableRow(columns, row)));
}

// From one refresh to the next, a row is known by its first link, or else by the text of its first cell.
function tableRow(columns, row) {
  const tr = el("tr", "", columns.map(([, className, content]) => el("td", className, content(row))));
  tr.dataset.key = tr.querySelector("a")?.hash ?? tr.firstChild.textContent;
  return tr;
}

export function meter(fraction, colour) {
  const fill = el("span");
  fill.style.width = `${100 * fraction}%`;
  if (colour) fill.style.setProperty("--colour", `var(${colour})`);
  return el("span", "meter", fill);
}

// joinFacts leaves out those that are false or empty.
export const joinFacts = (facts) => facts.filter(Boolean).join(" · ");
export const unlessZero = (n, format) => (n ? format(n) : "");
export const sum = (items, field) => items.reduce((total, item) => total + item[field], 0);
export const count = (n) => n.toLocaleString("en");
export const counted = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

const sizeUnits = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];

export function size(bytes) {
  const power = Math.floor(Math.log2(Math.max(bytes, 1)) / 10);
  const n = bytes / 1024 ** power;
  return `${n.toFixed(power && n < 10 ? 1 : 0)} ${sizeUnits[power]}`;
}

export function duration(ms) {
  const s = Math.round(ms / 1000);
  if (ms < 999.5) return `${+ms.toFixed(ms < 10 ? 1 : 0)} ms`;
  if (s < 60) return `${+(ms / 1000).toFixed(1)} s`;
  if (s < 3600) return `${Math.floor(s / 60)} min${s % 60 ? ` ${s % 60} s` : ""}`;
  return `${Math.floor(s / 3600)} h ${Math.floor(s / 60) % 60} min`;
}

const dateTimeFormat = { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
export const dateTime = (ms) => new Date(ms).toLocaleString(undefined, dateTimeFormat);
