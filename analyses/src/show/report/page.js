
// A box's place is in its style, in percent of the run. Zooming sets the part of the run that is in view.
const extent = (box) => ["--l", "--w"].map((name) => Number(box.style.getPropertyValue(name)));
const ROUNDING = 0.001;

for (const graph of document.querySelectorAll(".flame")) {
  graph.addEventListener("click", ({ target }) => {
    const [left, width] = target === graph ? [0, 100] : extent(target);
    graph.style.setProperty("--left", left);
    graph.style.setProperty("--width", width);
    for (const box of graph.children) {
      const [start, size] = extent(box);
      box.hidden = start + size < left + ROUNDING || start > left + width - ROUNDING;
    }
  });
}
