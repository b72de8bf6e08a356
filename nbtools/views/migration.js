// Puts the models into new cells. A kernel can add only one cell, and only while a cell runs, so
// this asks JupyterLab, through the command links that it offers to trusted notebooks.

function runCommand(root, command, args = {}) {
  const link = root.appendChild(document.createElement("button"));
  link.hidden = true;
  link.dataset.commandlinkerCommand = command;
  link.dataset.commandlinkerArgs = JSON.stringify(args);
  link.click();
  link.remove();
}

async function activeEditor(notebook, before) {
  for (let attempt = 0; notebook && attempt < 100; attempt++) {
    const cell = notebook.querySelector(".jp-Cell.jp-mod-active");
    if (cell !== before && cell?.querySelector(".cm-content")) return cell;
    await new Promise((resolve) => setTimeout(resolve, 20));
  }
}

async function addCells(root, texts) {
  const notebook = root.closest(".jp-Notebook");
  let cell = root.closest(".jp-Cell");
  for (const text of texts) {
    runCommand(root, "notebook:insert-cell-below");
    cell = await activeEditor(notebook, cell);
    if (!cell) return "Cells can only be added in a trusted JupyterLab notebook. Copy them from the Models tab.";
    runCommand(root, "notebook:replace-selection", { text });
  }
  return "The cells are below. Run them in order.";
}

async function enhance(root) {
  const status = root.querySelector("[data-cells]");
  // A view that is drawn again, or a second view of the widget, must not add the cells twice.
  if (!status || status.isHandled || !root.contains(document.activeElement)) return;
  status.isHandled = true;
  status.textContent = await addCells(root, JSON.parse(status.dataset.cells));
}
