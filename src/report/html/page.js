"use strict";
// Draws the sections in #data. Text from a dump only ever becomes a text node.

const ROWS_AT_ONCE = 25;

function fill(element, attributes, children) {
  Object.entries(attributes).forEach(([name, value]) => element.setAttribute(name, value));
  element.append(...children);
  return element;
}
const html = (name, attributes, ...children) => fill(document.createElement(name), attributes, children);
const svg = (name, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", name), attributes, children);

function bytes(value) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, value)) / 10));
  return power ? `${(value / 1024 ** power).toFixed(1)} ${"KMGT"[power - 1]}iB` : `${Math.round(value)} B`;
}
const count = (value) => Math.round(value).toLocaleString("en");
const signed = (spell) => (value) => (value < 0 ? "−" : "+") + spell(Math.abs(value));
const spell = {
  count,
  bytes,
  share: (value) => `${(value / 10).toFixed(1)}%`,
  "count-change": signed(count),
  "bytes-change": signed(bytes),
};
const shorten = (text, most) => (text.length > most ? `${text.slice(0, 9)}…${text.slice(10 - most)}` : text);

function cards({ cards }) {
  const marked = (path) => path.split(/(← release this)/).map((part, at) => (at % 2 ? html("mark", {}, part) : part));
  return cards.map(({ title, scope, tone, path, paragraphs }) =>
    html("article", { class: `panel card ${tone}` },
      html("header", {}, html("h3", {}, title), html("span", { class: "faint" }, scope)),
      html("pre", {}, ...marked(path)),
      ...paragraphs.filter(([, text]) => text).map(([label, text]) => html("p", {}, html("b", {}, `${label}: `), text))));
}

function graph({ nodes, edges }) {
  if (!nodes.length) return [];
  const [width, height, pitch] = [232, 42, 54];
  const left = { root: 1, holder: 265, target: 577, loader: 865 };
  const columns = Object.keys(left).map((part) => nodes.filter((node) => node.part === part));
  const rows = Math.max(...columns.map((column) => column.length));
  columns.forEach((column) =>
    column.forEach((node, row) => (node.y = 22 + ((row + 0.5) * rows * pitch) / column.length - height / 2)));
  const link = ([from, to, isCut]) => {
    const [x1, y1] = [left[nodes[from].part] + width, nodes[from].y + height / 2];
    const [x2, y2] = [left[nodes[to].part], nodes[to].y + height / 2];
    const middle = (x1 + x2) / 2;
    const d = `M${x1} ${y1}C${middle} ${y1} ${middle} ${y2} ${x2} ${y2}m-6 -4l6 4l-6 4`;
    const label = svg("text", { class: "cut bad", x: middle, y: (y1 + y2) / 2 - 7, "text-anchor": "middle" }, "cut");
    return isCut ? [svg("path", { d, class: "cut bad" }), label] : [svg("path", { d })];
  };
  const spot = ({ part, label, note, verdict, y }) =>
    svg("g", { class: `spot ${part} ${verdict === "leaked" ? "bad" : "warning"}`, transform: `translate(${left[part]} ${y})` },
      svg("title", {}, `${label}\n${note}`),
      svg("rect", { width, height, rx: 5 }),
      svg("text", { x: 8, y: note ? 17 : 25 }, shorten(label.replace(/\b([a-z]\w*\.)+(?=[A-Z])/g, ""), 30)),
      svg("text", { x: 8, y: 33, class: "faint" }, shorten(note, 36)));
  const titles = Object.values(left).map((x, at) =>
    svg("text", { x, y: 12, class: "faint" }, ["Root", "Holder", "The app's object", "Class loader"][at]));
  const drawing = svg("svg", { viewBox: `0 0 1100 ${rows * pitch + 24}` }, ...titles, ...edges.flatMap(link), ...nodes.map(spot));
  return [html("div", { class: "panel graph" }, drawing)];
}

function bars({ bars, unit, limit }) {
  if (!bars.length) return [];
  const highest = Math.max(1, ...bars.map((bar) => bar.value));
  // A limit far above the bars would flatten them.
  const top = limit && limit < 4 * highest ? Math.max(limit, highest) : highest;
  const [pitch, y] = [Math.min(170, 1020 / bars.length), (value) => 150 - (140 * value) / top];
  const level = (value, kind, text) => [
    svg("line", { class: kind, x1: 72, x2: 1100, y1: y(value), y2: y(value) }),
    svg("text", { class: "faint", x: 66, y: y(value) + 4, "text-anchor": "end" }, text),
  ];
  const labelEvery = Math.ceil((7 * Math.min(24, Math.max(...bars.map((bar) => bar.label.length)))) / pitch);
  const bar = ({ label, value, tone }, at) =>
    svg("g", { class: tone, transform: `translate(${78 + at * pitch})` },
      svg("title", {}, `${label}: ${spell[unit](value)}`),
      svg("rect", { class: "bar", y: y(value), width: pitch * 0.8, height: 150 - y(value) }),
      svg("text", { class: "faint", y: 166 }, at % labelEvery ? "" : shorten(label, 24)));
  const levels = [0, top / 2, top].flatMap((value) => level(value, "axis", spell[unit](value)));
  const ceiling = limit && limit <= top ? level(limit, "limit bad", "") : [];
  return [html("div", { class: "panel bars" }, svg("svg", { viewBox: "0 0 1100 172" }, ...levels, ...bars.map(bar), ...ceiling))];
}

// Splits the tiles in two of about equal size, across the longer side, and so on.
function place(tiles, x, y, width, height) {
  if (tiles.length < 2) return tiles.map((tile) => ({ tile, x, y, width, height }));
  const total = tiles.reduce((sum, tile) => sum + tile.bytes, 0);
  let [split, first] = [1, tiles[0].bytes];
  while (split < tiles.length - 1 && first + tiles[split].bytes / 2 < total / 2) first += tiles[split++].bytes;
  const [a, b, share] = [tiles.slice(0, split), tiles.slice(split), first / total];
  return width > height
    ? [...place(a, x, y, width * share, height), ...place(b, x + width * share, y, width * (1 - share), height)]
    : [...place(a, x, y, width, height * share), ...place(b, x, y + height * share, width, height * (1 - share))];
}

function treemap({ tiles }) {
  if (!tiles.length) return [];
  const isFew = tiles.flatMap((tile) => [tile, ...tile.tiles]).length < 8;
  const [fullWidth, fullHeight, heading] = [1090, isFew ? 140 : 340, 20];
  const area = html("div", { class: `treemap ${isFew ? "few" : ""}` });
  const [back, where] = [html("button", {}, "Zoom out"), html("span", { class: "faint" })];
  const box = (name, kind, { tile, x, y, width, height }, colour) => {
    const text = `${tile.name} ${bytes(tile.bytes)}`;
    const [across, down] = [(part) => `${(100 * part) / fullWidth}%`, (part) => `${(100 * part) / fullHeight}%`];
    const element = html(name, { class: `tile ${kind}`, title: text }, width > 60 && height > 17 ? text : "");
    Object.assign(element.style, { left: across(x), top: down(y), width: across(width), height: down(height), background: colour });
    return element;
  };
  const show = (parent) => {
    back.hidden = !parent;
    where.textContent = parent ? `${parent.name}, ${bytes(parent.bytes)}` : "Click a group to open it.";
    area.replaceChildren(...place(parent ? parent.tiles : tiles, 0, 0, fullWidth, fullHeight).flatMap((outer, at) => {
      const colour = (lightness) => `hsl(${(215 + at * 47) % 360} 60% ${lightness}%)`;
      const inside = outer.tile.tiles;
      const element = box(inside.length ? "button" : "div", "outer", outer, colour(72));
      if (inside.length) element.onclick = () => show(outer.tile);
      const hasRoom = outer.height > 2 * heading && outer.width > 60;
      const inner = hasRoom ? place(inside, outer.x + 2, outer.y + heading, outer.width - 4, outer.height - heading - 2) : [];
      return [element, ...inner.map((spot) => box("div", "inner", spot, colour(85)))];
    }));
  };
  back.onclick = () => show();
  show();
  return [html("div", { class: "panel" }, back, where, area)];
}

// Only the rows in view are ever in the document, so that a table of any length stays quick.
function table({ title, columns, rows, left_out: leftOut }) {
  if (!rows.length) return [];
  let shown = ROWS_AT_ONCE;
  const filter = html("input", { type: "search", placeholder: "Filter", "aria-label": `Filter: ${title}` });
  const [body, status, more] = [html("tbody", {}), html("span", { class: "faint" }), html("button", {}, "Show more")];
  const draw = () => {
    const words = filter.value.toLowerCase().split(/\s+/);
    const hasWord = (row, word) => row.some((cell) => typeof cell === "string" && cell.toLowerCase().includes(word));
    const matching = rows.filter((row) => words.every((word) => !word || hasWord(row, word)));
    const cell = (value, at) => html("td", { class: columns[at][1] }, typeof value === "string" ? value : spell[columns[at][1]](value));
    body.replaceChildren(...matching.slice(0, shown).map((row) => html("tr", {}, ...row.map(cell))));
    status.textContent = `${count(Math.min(shown, matching.length))} of ${count(matching.length)}`
      + (leftOut ? `; ${count(leftOut)} more are in the JSON report` : "");
    more.hidden = matching.length <= shown;
  };
  const collator = new Intl.Collator("en", { numeric: true });
  const heads = columns.map(([name, unit], at) => {
    const head = html("th", { class: unit }, html("button", {}, name));
    head.onclick = () => {
      const ascends = head.ariaSort ? head.ariaSort === "descending" : unit === "text";
      heads.forEach((other) => (other.ariaSort = null));
      head.ariaSort = ascends ? "ascending" : "descending";
      const compare = unit === "text" ? collator.compare : (a, b) => a - b;
      rows.sort((a, b) => (ascends ? 1 : -1) * compare(a[at], b[at]));
      draw();
    };
    return head;
  });
  filter.oninput = () => ((shown = ROWS_AT_ONCE), draw());
  more.onclick = () => ((shown += Math.min(3 * shown, 1000)), draw());
  draw();
  return [html("div", { class: "panel" }, filter, status, html("table", {}, html("thead", {}, html("tr", {}, ...heads)), body), more)];
}

const note = ({ tone, text }) => [html("p", { class: tone === "plain" ? "faint" : `panel note ${tone}` }, text)];

const draw = { note, cards, graph, bars, treemap, table };
const { sections } = JSON.parse(document.getElementById("data").textContent);
document.getElementById("as-text").replaceWith(...sections.flatMap((section) => {
  const parts = draw[section.kind](section);
  return parts.length && section.title ? [html("section", {}, html("h2", {}, section.title), ...parts)] : parts;
}));
