// Shows the HTML that the kernel draws, and tells the kernel which control was touched.
// A panel's own script, appended to this module, may define `enhance(root, send)`.

const TYPING_PAUSE_MS = 200;
const KERNEL_GONE =
  '<div class="callout is-warn"><p>The kernel that made this view is gone. Run the cell again.</p></div>';

// Update the page in place, so that focus, scrolling, a drag and open folds survive a redraw.
function patchChildren(node, wanted, isSettled) {
  const children = [...wanted.childNodes];
  while (node.childNodes.length > children.length) node.lastChild.remove();
  children.forEach((child, index) => {
    const old = node.childNodes[index];
    if (!old) node.append(child);
    else if (old.nodeName !== child.nodeName) old.replaceWith(child);
    else if (old.nodeType !== Node.ELEMENT_NODE) old.nodeValue = child.nodeValue;
    else patchElement(old, child, isSettled);
  });
}

function patchElement(old, wanted, isSettled) {
  if (old.dataset.keep !== wanted.dataset.keep) return old.replaceWith(wanted);
  if (old.dataset.keep !== undefined) return;
  const value = wanted.value;
  for (const name of new Set([...old.getAttributeNames(), ...wanted.getAttributeNames()])) {
    const text = wanted.getAttribute(name);
    if (name === "open" || text === old.getAttribute(name)) continue;
    if (text === null) old.removeAttribute(name);
    else old.setAttribute(name, text);
  }
  patchChildren(old, wanted, isSettled);
  const isBeingTyped = old.type === "search" && old === document.activeElement;
  if (old.matches("input, select") && isSettled && !isBeingTyped) old.value = value;
}

// Long code scrolls in its own box, where a piece that has just lit up may be out of sight.
function revealChosenCode(root) {
  for (const box of root.querySelectorAll("pre:has(.chosen)")) {
    const frame = box.getBoundingClientRect();
    const pieces = [...box.querySelectorAll(".chosen")].map((piece) => piece.getBoundingClientRect());
    if (pieces.some(({ top, bottom }) => bottom > frame.top && top < frame.bottom)) continue;
    box.scrollTop += pieces[0].top - frame.top - frame.height / 3;
  }
}

function render({ model, el }) {
  const style = el.appendChild(document.createElement("style"));
  const root = el.appendChild(document.createElement("div"));
  style.textContent = model.get("style");
  root.className = model.get("classes");

  const waiting = [];
  let isBusy = false;
  let typing;

  function sendNext() {
    isBusy = waiting.length > 0;
    root.setAttribute("aria-busy", isBusy);
    if (!isBusy) return;
    try {
      model.send(waiting.shift());
    } catch {
      // Jupyter gives no earlier sign of a restart.
      root.querySelector("[role=alert]").innerHTML = KERNEL_GONE;
      waiting.length = 0;
      sendNext();
    }
  }

  // One action is with the kernel at a time; of a field's values, only the latest waits.
  function send(control, value, supersedes = false) {
    if (supersedes && waiting.at(-1)?.control === control) waiting.pop();
    waiting.push({ control, value: String(value) });
    if (!isBusy) sendNext();
  }

  function draw() {
    const wanted = document.createElement("template");
    wanted.innerHTML = model.get("html");
    patchChildren(root, wanted.content, waiting.length === 0);
    revealChosenCode(root);
    if (typeof enhance === "function") enhance(root, send);
  }

  function press(event) {
    const part = event.target.closest("[data-value]");
    const control = part?.closest("[data-control]");
    if (control && part.ariaDisabled !== "true") send(control.dataset.control, part.dataset.value);
  }

  root.addEventListener("click", press);
  root.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || (event.shiftKey && event.key === "Enter")) return;
    // Or the notebook would take the arrow keys, and "d d" would delete the cell.
    event.stopPropagation();
    if (["Enter", " "].includes(event.key) && event.target.matches("[data-value]:not(button)")) {
      event.preventDefault();
      press(event);
    }
  });
  root.addEventListener("input", ({ target }) => {
    if (!target.dataset.control) return;
    const report = () => send(target.dataset.control, target.value, true);
    if (target.type !== "search") return report();
    clearTimeout(typing);
    typing = setTimeout(report, TYPING_PAUSE_MS);
  });
  model.on("change:html", draw);
  model.on("msg:custom", sendNext);
  draw();
}

export default { render };
