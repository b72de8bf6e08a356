// Pans, zooms and searches the graph in the browser. The kernel only hears which node was chosen.

const ZOOM_STEP = 1.3;
const SMALLEST_FIRST_SCALE = 0.6;
const DRAG_PIXELS = 4;
const PANS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const viewers = new WeakMap();

class Viewer {
  constructor(frame) {
    this.svg = frame.querySelector("svg");
    this.status = frame.querySelector("[role=status]");
    this.nodes = [...this.svg.querySelectorAll("g[data-value]")];
    this.edges = [...this.svg.querySelectorAll("path")].map((path) => [path, ...path.dataset.ends.split(" ").map(Number)]);
    const { width, height } = this.svg.viewBox.baseVal;
    this.size = { width, height };
    this.matches = this.nodes;
    this.svg.tabIndex = 0;
    this.svg.style.height = `${Math.min(Math.max(height + 24, 140), 460)}px`;
    this.listen(frame);
    new ResizeObserver(() => (this.view ? this.show() : this.open())).observe(this.svg);
  }

  // The whole graph if it can be read, or else the part around the chosen node.
  open() {
    if (!this.svg.clientWidth) return;
    this.fit();
    if (this.view.scale >= SMALLEST_FIRST_SCALE) return;
    this.view.scale = SMALLEST_FIRST_SCALE;
    this.centre(this.nodes[this.chosen] ?? this.nodes[0]);
  }

  fit() {
    const { width, height } = this.size;
    const scale = Math.min(this.svg.clientWidth / width, this.svg.clientHeight / height, 1);
    this.view = { x: width / 2, y: height / 2, scale };
    this.show();
  }

  show() {
    const { x, y, scale } = this.view;
    const [width, height] = [this.svg.clientWidth / scale, this.svg.clientHeight / scale];
    if (width) this.svg.setAttribute("viewBox", `${x - width / 2} ${y - height / 2} ${width} ${height}`);
  }

  pan(right, down) {
    this.view.x += right / this.view.scale;
    this.view.y += down / this.view.scale;
    this.show();
  }

  // Keeps still the point that is `right` and `down` pixels from the middle.
  zoom(factor, right = 0, down = 0) {
    this.pan(right, down);
    this.view.scale = Math.min(Math.max(this.view.scale * factor, 0.002), 3);
    this.pan(-right, -down);
  }

  centre(node) {
    const { e, f } = node.transform.baseVal[0].matrix;
    const box = node.querySelector("rect");
    const scale = Math.max(this.view.scale, SMALLEST_FIRST_SCALE);
    this.view = { x: e + box.width.baseVal.value / 2, y: f + box.height.baseVal.value / 2, scale };
    this.show();
  }

  search(text) {
    const wanted = text.trim().toLowerCase();
    const holds = (node) => node.firstChild.textContent.toLowerCase().includes(wanted);
    this.matches = this.nodes.filter(holds);
    for (const node of this.nodes) node.classList.toggle("missed", !holds(node));
    this.status.textContent = wanted ? `${this.matches.length} found` : "";
    this.current = undefined;
    if (wanted && this.matches.length) this.centre(this.matches[0]);
  }

  // Moves the keyboard's focus to the next node that the search found, or to the one before.
  step(by) {
    const count = this.matches.length;
    if (!count) return;
    this.current = ((this.current ?? (by > 0 ? -1 : 0)) + by + count) % count;
    this.centre(this.matches[this.current]);
    this.matches[this.current].focus({ preventScroll: true });
  }

  // Marks a node, and the edges of all that it depends on and all that depends on it.
  choose(id) {
    this.chosen = this.nodes.findIndex((node) => node.dataset.value === id);
    this.nodes.forEach((node, index) => node.classList.toggle("chosen", index === this.chosen));
    const [above, below] = [new Set([this.chosen]), new Set([this.chosen])];
    // Edges come in the order of their children, and parents before children.
    for (const [, parent, child] of this.edges) if (below.has(parent)) below.add(child);
    for (const [, parent, child] of this.edges.toReversed()) if (above.has(child)) above.add(parent);
    for (const [path, parent, child] of this.edges) path.classList.toggle("lit", above.has(child) || below.has(parent));
  }

  listen(frame) {
    const { svg } = this;
    const actions = { "+": () => this.zoom(ZOOM_STEP), "-": () => this.zoom(1 / ZOOM_STEP), 0: () => this.fit() };
    const keys = { ...actions, "=": actions["+"], n: () => this.step(1), p: () => this.step(-1) };
    for (const [key, [right, down]] of Object.entries(PANS)) keys[key] = () => this.pan(right * 60, down * 60);
    for (const button of frame.querySelectorAll("[data-zoom]")) button.onclick = actions[button.dataset.zoom];
    const find = frame.querySelector("input");
    find.oninput = () => this.search(find.value);
    find.onkeydown = (event) => event.key === "Enter" && this.step(1);
    svg.onkeydown = (event) => {
      if (!keys[event.key] || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      keys[event.key]();
    };
    // A plain wheel scrolls the notebook; with Ctrl, which a pinch also sends, it zooms.
    svg.addEventListener("wheel", (event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      const box = svg.getBoundingClientRect();
      const factor = ZOOM_STEP ** -Math.max(Math.min(event.deltaY / 50, 1), -1);
      this.zoom(factor, event.clientX - box.x - box.width / 2, event.clientY - box.y - box.height / 2);
    }, { passive: false });
    svg.onpointerdown = (event) => (this.grip = event);
    svg.onpointerup = svg.onpointercancel = () => (this.grip = undefined);
    svg.onpointermove = (event) => {
      if (!this.grip || !event.buttons) return;
      const [right, down] = [this.grip.clientX - event.clientX, this.grip.clientY - event.clientY];
      if (!svg.hasPointerCapture(event.pointerId) && Math.hypot(right, down) < DRAG_PIXELS) return;
      svg.setPointerCapture(event.pointerId); // so that the click that ends a drag chooses nothing
      this.grip = event;
      this.pan(right, down);
    };
  }
}

function enhance(root) {
  const frame = root.querySelector(".graph-frame");
  if (!frame) return;
  if (!viewers.has(frame)) viewers.set(frame, new Viewer(frame));
  viewers.get(frame).choose(root.querySelector("[data-chosen]").dataset.chosen);
}
