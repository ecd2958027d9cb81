// Draws nodes and links on a canvas, and turns pointers and keys into moving, zooming and choosing.

import { Layout, centre as middleOf } from "./forces.js";

const FRAME_BUDGET_MS = 12;
const MOST_LABELS = 70;
const CROWD = 300;
const UNDIRECTED = new Set(["related_to", "contradicts"]);
const PANS = { ArrowLeft: [60, 0], ArrowRight: [-60, 0], ArrowUp: [0, 60], ArrowDown: [0, -60] };

export class Scene {
  nodes = [];
  links = [];
  selected = null;
  // While a link's target is being chosen, every node is a candidate, so none is dimmed.
  picking = false;
  // The names that the last frame drew, and where.
  labels = [];
  #hovered = null;
  #layout = new Layout([], []);
  #view = { x: 0, y: 0, scale: 1 };
  #following = true;
  #pointers = new Map();
  #drag = null;
  #frame = 0;

  // `colours()` gives the current theme's; `choose(node)` hears of a click or key, with null for none.
  constructor(canvas, colours, choose) {
    Object.assign(this, { canvas, colours, choose, pen: canvas.getContext("2d") });
    new ResizeObserver(() => this.redraw()).observe(canvas);
    canvas.addEventListener("pointerdown", (event) => this.#press(event));
    canvas.addEventListener("pointermove", (event) => this.#move(event));
    canvas.addEventListener("pointerup", (event) => this.#release(event));
    canvas.addEventListener("pointercancel", (event) => this.#release(event));
    canvas.addEventListener("pointerleave", () => this.#hover(null));
    canvas.addEventListener("keydown", (event) => this.#key(event));
    canvas.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
  }

  get settled() {
    return this.#layout.settled;
  }

  show(nodes, links) {
    this.nodes = nodes.sort((a, b) => b.matched - a.matched || b.radius - a.radius);
    this.links = links;
    this.#hovered = null;
    this.#layout = new Layout(nodes, links);
    this.redraw();
  }

  // Keeps the whole map in sight, until the person moves it.
  fit() {
    this.#following = true;
    this.redraw();
  }

  zoom(factor, x = this.canvas.clientWidth / 2, y = this.canvas.clientHeight / 2) {
    const view = this.#view;
    const scale = Math.min(Math.max(view.scale * factor, 0.05), 8);
    const grown = scale / view.scale;
    view.scale = scale;
    this.#pan((x - view.x) * (1 - grown), (y - view.y) * (1 - grown));
  }

  // Where a node is on the canvas.
  place(node) {
    return { x: node.x * this.#view.scale + this.#view.x, y: node.y * this.#view.scale + this.#view.y };
  }

  redraw() {
    this.#frame ||= requestAnimationFrame(() => {
      this.#frame = 0;
      const deadline = performance.now() + FRAME_BUDGET_MS;
      // With a node in hand, one step a frame keeps the rest moving smoothly.
      while (!this.settled && performance.now() < deadline) {
        this.#layout.step();
        if (this.#drag?.node) break;
      }
      if (this.#following) this.#frameAll();
      if (this.settled || this.#drag || !matchMedia("(prefers-reduced-motion)").matches) this.#draw();
      if (!this.settled) this.redraw();
    });
  }

  #frameAll() {
    if (!this.nodes.length) return;
    const { clientWidth: width, clientHeight: height } = this.canvas;
    const xs = this.nodes.map((node) => node.x), ys = this.nodes.map((node) => node.y);
    const [left, right, top, bottom] = [Math.min(...xs), Math.max(...xs), Math.min(...ys), Math.max(...ys)];
    const scale = Math.min((width * 0.84) / (right - left + 1), (height * 0.84) / (bottom - top + 1), 3.4);
    this.#view = { scale, x: (width - (left + right) * scale) / 2, y: (height - (top + bottom) * scale) / 2 };
  }

  #pan(dx, dy) {
    this.#following = false;
    this.#view.x += dx;
    this.#view.y += dy;
    this.redraw();
  }

  // Dots grow more slowly than the map, so that they are visible from afar and leave room close up.
  #size(node) {
    return node.radius * this.#view.scale ** (this.#view.scale < 1 ? 0.7 : 0.4);
  }

  #nodeAt(x, y) {
    let nearest = null, gap = 7;
    for (const node of this.nodes) {
      const at = this.place(node);
      const distance = Math.hypot(at.x - x, at.y - y) - this.#size(node);
      if (distance < gap) [nearest, gap] = [node, distance];
    }
    return nearest;
  }

  #hover(node) {
    if (node === this.#hovered) return;
    this.#hovered = node;
    this.canvas.classList.toggle("over", Boolean(node));
    this.redraw();
  }

  #press(event) {
    if (event.button) return;
    this.canvas.setPointerCapture(event.pointerId);
    this.#pointers.set(event.pointerId, { x: event.offsetX, y: event.offsetY });
    if (this.#pointers.size === 1) this.#drag = { node: this.#nodeAt(event.offsetX, event.offsetY), travel: 0 };
  }

  #move(event) {
    const now = { x: event.offsetX, y: event.offsetY };
    const was = this.#pointers.get(event.pointerId);
    if (!was) return this.#hover(this.#nodeAt(now.x, now.y));
    this.#pointers.set(event.pointerId, now);
    const drag = this.#drag, dx = now.x - was.x, dy = now.y - was.y;
    drag.travel += Math.hypot(dx, dy);
    const finger = [...this.#pointers.values()].find((point) => point !== now);
    if (finger) {
      const from = (point) => Math.hypot(point.x - finger.x, point.y - finger.y) || 1;
      this.zoom(from(now) / from(was), finger.x, finger.y);
    } else if (drag.travel > 4 && drag.node) {
      this.#following = false;
      drag.node.held = true;
      drag.node.x += dx / this.#view.scale;
      drag.node.y += dy / this.#view.scale;
      this.#layout.warm();
      this.redraw();
    } else if (drag.travel > 4) {
      this.#pan(dx, dy);
    }
  }

  #release(event) {
    if (!this.#pointers.delete(event.pointerId) || this.#pointers.size) return;
    const { node, travel } = this.#drag;
    this.#drag = null;
    if (node) node.held = false;
    if (travel <= 4 && event.type === "pointerup") this.choose(node);
  }

  #wheel(event) {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
    this.zoom(Math.exp(-pixels * (event.ctrlKey ? 0.01 : 0.002)), event.offsetX, event.offsetY);
  }

  #key(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
    if (key in PANS) this.#pan(...PANS[key]);
    else if (key === "+" || key === "=") this.zoom(1.4);
    else if (key === "-") this.zoom(0.7);
    else if (key === "0") this.fit();
    else if (key === "n" || key === "p") this.#advance(key === "n" ? 1 : -1);
    else if (key === "Escape") this.choose(null);
    else return;
    event.preventDefault();
  }

  #advance(by) {
    if (!this.nodes.length) return;
    const from = this.selected ? this.nodes.indexOf(this.selected) : Math.min(-by, 0);
    const node = this.nodes.at((from + by) % this.nodes.length);
    const at = this.place(node);
    if (!this.#following) this.#pan(this.canvas.clientWidth / 2 - at.x, this.canvas.clientHeight / 2 - at.y);
    this.choose(node);
  }

  #draw() {
    const { canvas, pen } = this, colours = this.colours();
    const { clientWidth: width, clientHeight: height } = canvas;
    const pixels = [width, height].map((side) => Math.round(side * devicePixelRatio));
    if (canvas.width !== pixels[0] || canvas.height !== pixels[1]) [canvas.width, canvas.height] = pixels;
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    pen.clearRect(0, 0, width, height);

    const centre = this.#hovered ?? this.selected, searched = this.nodes[0]?.matched;
    const near = (node) => (centre ? node === centre || centre.neighbours.has(node) : !searched);
    const lit = (node) => this.picking || node.matched || near(node);
    const seen = this.nodes.filter((node) => {
      const { x, y } = this.place(node);
      return x > -30 && y > -30 && x < width + 30 && y < height + 30;
    });
    for (const link of this.links) this.#drawLink(link, colours, this.picking ? null : centre);
    pen.setLineDash([]);
    for (const node of seen) this.#drawNode(node, colours, lit(node));
    const named = seen.filter((node) => lit(node) && node !== centre);
    this.labels = [];
    const clustered = this.#layout.scopes.size > 1 && !searched && (!centre || this.picking);
    if (centre) this.#drawLabels([centre], colours, centre);
    if (clustered) this.#drawScopeNames(colours);
    if (!clustered || named.length <= CROWD) this.#drawLabels(named, colours, centre);
  }

  #drawLink({ source, target, type }, colours, centre) {
    const { pen } = this, from = this.place(source), to = this.place(target);
    const lit = source === centre || target === centre;
    pen.globalAlpha = lit ? 1 : centre ? 0.25 : this.#view.scale < 0.7 ? 0.4 : 0.85;
    pen.strokeStyle = pen.fillStyle = colours[type];
    pen.lineWidth = lit ? 2 : 1;
    pen.setLineDash(type === "contradicts" ? [4, 3] : []);
    pen.beginPath();
    pen.moveTo(from.x, from.y);
    pen.lineTo(to.x, to.y);
    pen.stroke();
    if (UNDIRECTED.has(type) || (this.#view.scale < 0.7 && !lit)) return;
    const angle = Math.atan2(from.y - to.y, from.x - to.x), gap = this.#size(target) + 1;
    const x = to.x + gap * Math.cos(angle), y = to.y + gap * Math.sin(angle);
    pen.beginPath();
    pen.moveTo(x, y);
    for (const turn of [-0.4, 0.4]) pen.lineTo(x + 8 * Math.cos(angle + turn), y + 8 * Math.sin(angle + turn));
    pen.fill();
  }

  #drawNode(node, colours, lit) {
    const { pen } = this, { x, y } = this.place(node), size = this.#size(node);
    if (node.matched) {
      Object.assign(pen, { globalAlpha: 0.25, fillStyle: colours.accent });
      pen.beginPath();
      pen.arc(x, y, size + 8, 0, 2 * Math.PI);
      pen.fill();
    }
    pen.globalAlpha = lit ? 1 : 0.45;
    pen.fillStyle = colours[node.type];
    pen.beginPath();
    pen.arc(x, y, size, 0, 2 * Math.PI);
    pen.fill();
    if (!node.pinned && node !== this.selected) return;
    pen.strokeStyle = node === this.selected ? colours.text : colours[node.type];
    pen.lineWidth = node === this.selected ? 2 : 1.5;
    pen.beginPath();
    pen.arc(x, y, size + 3, 0, 2 * Math.PI);
    pen.stroke();
  }

  // Each cluster is named at its middle, the largest first, unless another name is in the way.
  #drawScopeNames(colours) {
    this.#takeFont(colours, "bold");
    for (const [scope, members] of [...this.#layout.scopes].sort(([, a], [, b]) => b.length - a.length)) {
      const box = { ...this.place(middleOf(members)), half: this.pen.measureText(scope).width / 2 };
      if (box.x > 0 && box.x < this.canvas.clientWidth) box.x = Math.min(Math.max(box.x, box.half), this.canvas.clientWidth - box.half);
      const covers = (one) => Math.abs(one.x - box.x) < one.half + box.half + 6 && Math.abs(one.y - box.y) < 15;
      if (!this.labels.some(covers)) this.#write(scope, box);
    }
  }

  // Matches and the largest nodes are named first, each on a side where the name covers no other name and no dot.
  #drawLabels(nodes, colours, centre) {
    const { pen, labels: named } = this;
    const dots = nodes.length > CROWD ? [] : nodes.map((node) => ({ ...this.place(node), half: this.#size(node) }));
    const [across, down] = nodes.length > CROWD ? [70, 90] : nodes.length > 25 ? [16, 26] : [2, 14];
    const isFree = (box) =>
      box.x > box.half && box.x + box.half < this.canvas.clientWidth &&
      !named.some((one) => Math.abs(one.x - box.x) < one.half + box.half + across && Math.abs(one.y - box.y) < down) &&
      !dots.some((dot) => Math.abs(dot.x - box.x) < dot.half + box.half && Math.abs(dot.y - box.y) < dot.half + 6);
    this.#takeFont(colours, "normal");
    for (const node of nodes.slice(0, 4 * MOST_LABELS)) {
      const letters = [...node.label], longest = node === this.#hovered ? 61 : 24;
      const text = letters.length > longest ? `${letters.slice(0, longest - 1).join("").trimEnd()}…` : node.label;
      const { x, y } = this.place(node), half = pen.measureText(text).width / 2, gap = this.#size(node) + 5;
      const sides = [[0, gap + 7], [0, -gap - 7], [gap + half, 0], [-gap - half, 0]];
      const boxes = sides.map(([dx, dy]) => ({ x: x + dx, y: y + dy, half }));
      const box = boxes.find(isFree) ?? (node === centre && boxes[0]);
      if (!box) continue;
      this.#write(text, box);
      if (named.length >= MOST_LABELS) break;
    }
  }

  #takeFont(colours, weight) {
    Object.assign(this.pen, { globalAlpha: 1, font: `${weight} ${colours.font}`, textAlign: "center", textBaseline: "middle" });
    Object.assign(this.pen, { fillStyle: colours.text, strokeStyle: colours.card, lineJoin: "round", lineWidth: 4 });
  }

  #write(text, box) {
    this.pen.strokeText(text, box.x, box.y);
    this.pen.fillText(text, box.x, box.y);
    this.labels.push({ ...box, text });
  }
}
