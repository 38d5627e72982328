// What a reader of the open page cannot see whole: one line for each fault.
() => {
  const SLACK = 1.5;
  const faults = new Set();
  const name = (element) => element.getAttribute("aria-label") || element.textContent.trim().replace(/\s+/g, " ").slice(0, 60);
  const isShown = (element) => element.checkVisibility() && (!element.parentElement || isShown(element.parentElement)) && getComputedStyle(element).clipPath !== "inset(50%)";
  const sticksOut = (inner, outer) => inner.left < outer.left - SLACK || inner.right > outer.right + SLACK;
  const overlap = (one, other, low, high) => Math.min(one[high], other[high]) - Math.max(one[low], other[low]);
  const screen = { left: 0, right: document.documentElement.clientWidth };

  if (document.documentElement.scrollWidth > screen.right) faults.add("the page is wider than the screen");

  // A log keeps its lines, a field scrolls under the cursor, and an ellipsis says itself that there is more.
  const cutOnPurpose = "pre.log, input, textarea, select, .clip, .bar > .name, .chart";
  for (const element of document.querySelectorAll("body *")) {
    if (element.closest(cutOnPurpose) || element instanceof SVGElement) continue;
    if (element.scrollWidth > element.clientWidth + SLACK && getComputedStyle(element).overflowX !== "visible" && isShown(element)) {
      faults.add(`cut by ${element.scrollWidth - element.clientWidth} px: ${name(element)}`);
    }
    const card = element.parentElement.closest(".card, .scroll");
    const box = element.getBoundingClientRect();
    if (box.width && !card?.matches(".scroll") && sticksOut(box, card?.getBoundingClientRect() ?? screen) && isShown(element)) {
      faults.add(`outside its ${card ? "card" : "screen"}: ${name(element)}`);
    }
  }

  for (const chart of document.querySelectorAll(".chart")) {
    const frame = chart.getBoundingClientRect();
    const [legend, plot] = [".legend .bg", ".nsewdrag"].map((part) => chart.querySelector(part)?.getBoundingClientRect());
    if (legend && overlap(legend, plot, "top", "bottom") > SLACK) faults.add(`the legend covers the plot: ${name(chart)}`);
    const texts = [...chart.querySelectorAll(".infolayer text, .xtick text, .ytick text")].filter((text) => text.textContent.trim());
    const boxes = texts.map((text) => text.getBoundingClientRect());
    texts.forEach((text, at) => {
      const box = boxes[at];
      const within = text.closest(".legend")?.querySelector(".bg").getBoundingClientRect() ?? frame;
      if ([frame, within].some((outer) => sticksOut(box, outer) || overlap(box, outer, "top", "bottom") < 0.7 * box.height)) {
        faults.add(`cut in a chart: ${name(text)}`);
      }
      // A text's box is taller than its letters, and that of a slanted one is much larger.
      const isSlanted = /rotate\((?!0[,)]|-90)/.test(text.getAttribute("transform") ?? "");
      const covered = boxes.findIndex((other, place) => place > at && overlap(box, other, "left", "right") > SLACK && overlap(box, other, "top", "bottom") > 4);
      if (covered >= 0 && !isSlanted) faults.add(`in a chart, ${name(text)} is written over ${name(texts[covered])}`);
    });
  }
  return [...faults];
}
