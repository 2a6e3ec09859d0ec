// The chart of who was ahead after each move, with a mark at each mistake.

import { byId, svg } from "./dom.js";

const WIDTH = 320;
const HEIGHT = 96;
const INSET = 8;
const LABEL = 18;

/** Return the runs of consecutive plies that have a value, or that lack one, as { known, plies }. */
function runsOf(values) {
  const runs = [];
  values.forEach((value, ply) => {
    if (runs.at(-1)?.known !== Boolean(value)) runs.push({ known: Boolean(value), plies: [] });
    runs.at(-1).plies.push(ply);
  });
  return runs;
}

/**
 * Draw the chart. `values[ply][seat]` is a seat's value, and `values[ply]` is null where the curve has a gap. If
 * `values` is null, there is no curve, and the marks lie on the middle line.
 */
export function drawChart(view, values, mistakes, goTo) {
  const chart = byId("values");
  chart.toggleAttribute("hidden", !values && !mistakes.length);
  const step = (WIDTH - 2 * INSET) / Math.max(view.moves.length, 10);
  const point = (ply) => [INSET + ply * step, HEIGHT / 2 - (values?.[ply]?.[0] ?? 0) * (HEIGHT / 2 - LABEL)];
  const [x] = point(view.ply);
  const [first, ...others] = view.seatNames;
  const mark = ({ ply, judge }) => svg("circle", { class: `mistake by-${judge}`, cx: point(ply)[0], cy: point(ply)[1], r: 4 });
  const part = ({ known, plies }) => {
    const [cx, cy] = point(plies[0]);
    if (!known) {
      const width = plies.length * step;
      const reason = svg("text", { class: "reason", x: cx - step / 2 + width / 2, y: HEIGHT / 2 - 10 }, width > WIDTH / 2.5 ? "No time to analyse" : "");
      return svg("g", {}, svg("rect", { class: "gap", x: cx - step / 2, width, height: HEIGHT }), reason);
    }
    return plies.length > 1 ? svg("polyline", { points: plies.map(point).join(" ") }) : svg("ellipse", { cx, cy, rx: 2, ry: 2 });
  };
  const curve = values && [
    ...runsOf(values).map(part),
    svg("text", { x: 12, y: 9 }, `${first} ahead`),
    svg("text", { x: 12, y: HEIGHT - 9 }, others.length > 1 ? `${first} behind` : `${others[0]} ahead`),
  ];
  chart.replaceChildren(
    svg("line", { class: "level", x2: WIDTH, y1: HEIGHT / 2, y2: HEIGHT / 2 }),
    svg("line", { class: "here", x1: x, x2: x, y2: HEIGHT }),
    ...(curve ?? []),
    ...mistakes.map(mark),
  );
  chart.onclick = (event) => {
    const box = chart.getBoundingClientRect();
    const ply = Math.round((((event.clientX - box.left) / box.width) * WIDTH - INSET) / step);
    goTo(mistakes.some((mistake) => mistake.ply === ply) ? ply - 1 : ply);
  };
}
