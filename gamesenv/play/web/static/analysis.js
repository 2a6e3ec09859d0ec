// What an agent and the solver think: badges on the board, a list of moves, and the value over the game.

import { byId, html, svg } from "./dom.js";
import { centre, element } from "./picture.js";

const [LISTED, BARS_SHOWN] = [6, 3];
const [WIDTH, HEIGHT, INSET, LABEL] = [320, 96, 6, 18];

const signed = (value) => `${value < -0.005 ? "−" : "+"}${Math.abs(value).toFixed(2)}`;
const worded = ({ worth }, areValues) => (areValues ? signed(worth) : `${Math.round(100 * worth)}%`);

/** [mark, word]: the mark keeps a verdict from resting on colour. */
function verdictOf({ verdict }) {
  if (verdict === null) return ["", ""];
  if (Math.abs(verdict) < 1e-9) return ["=", "even"];
  if (Math.abs(verdict) < 0.999) return [verdict > 0 ? "+" : "−", signed(verdict)];
  return verdict > 0 ? ["✓", "wins"] : ["✗", "loses"];
}

function badges(view, analysis, way) {
  const targets = new Map(view.board.targets.filter((t) => t.way === way).map((target) => [target.move, target]));
  const [bars, labels, taken] = [[], [], new Set()];
  analysis.moves.forEach((move, rank) => {
    const target = targets.get(move.move);
    if (!target || taken.has(String(centre(target)))) return;
    if (target.kind === "rect" && (bars.length >= BARS_SHOWN || (!analysis.areValues && move.worth < 0.02))) return;
    taken.add(String(centre(target)));
    if (target.kind === "rect") bars.push(element(target, { class: "advised" }));
    const text = `${worded(move, analysis.areValues)}${verdictOf(move)[0]}`;
    const [[x, middle], width] = [centre(target), Math.min(0.16 + 0.15 * text.length, 0.94)];
    const y = middle + (target.radius > 0.3 ? 0.42 : 0); // Below a token that has a number of its own.
    const box = { kind: "rect", x: x - width / 2, y: y - 0.16, width, height: 0.32, corner: 0.1 };
    const words = { kind: "text", x, y, size: text.length > 5 ? 0.2 : 0.23, text };
    labels.unshift(svg("g", { class: rank ? "badge" : "badge best" }, element(box), element(words)));
  });
  return [...bars, ...labels];
}

function drawValues(view, values, goTo) {
  const chart = byId("values");
  chart.toggleAttribute("hidden", !values);
  if (!values) return;
  const step = (WIDTH - 2 * INSET) / Math.max(values.length - 1, 10);
  const points = values.map(([value], ply) => [INSET + ply * step, HEIGHT / 2 - value * (HEIGHT / 2 - LABEL)]);
  const [x, y] = points[view.ply];
  const [first, ...others] = view.seatNames;
  chart.replaceChildren(
    svg("line", { class: "level", x2: WIDTH, y1: HEIGHT / 2, y2: HEIGHT / 2 }),
    svg("line", { class: "here", x1: x, x2: x, y2: HEIGHT }),
    svg("text", { x: 12, y: 9 }, `${first} ahead`),
    svg("text", { x: 12, y: HEIGHT - 9 }, others.length > 1 ? `${first} behind` : `${others[0]} ahead`),
    svg("polyline", { points: points.join(" ") }),
    svg("circle", { cx: x, cy: y, r: 3 }),
  );
  chart.onclick = (event) => {
    const ply = Math.round(((event.offsetX / chart.clientWidth) * WIDTH - INSET) / step);
    goTo(Math.max(0, Math.min(ply, values.length - 1)));
  };
}

export function showAnalysis(view, analysis, overlay, way, goTo) {
  const { moves, areValues, values } = analysis;
  overlay.replaceChildren(...badges(view, analysis, way));
  drawValues(view, values, goTo);
  byId("advice").replaceChildren(
    ...moves.slice(0, LISTED).map((move) => {
      const [mark, word] = verdictOf(move);
      const meter = html("meter", { min: areValues ? -1 : 0, max: 1, value: move.worth, "aria-hidden": true });
      const verdict = html("i", { class: word }, Math.abs(move.verdict) % 1 ? word : `${mark} ${word}`.trim());
      return html("li", {}, html("b", {}, move.move), meter, html("span", {}, worded(move, areValues)), verdict);
    }),
  );
  const expects = values && !view.done ? `It expects ${signed(values[view.ply][view.mover])} for ${view.seatNames[view.mover]}. ` : "";
  const solver = moves[0]?.verdict === null ? "The solver cannot answer quickly here." : "The marks are the solver's.";
  byId("legend").textContent = view.done ? "" : `${areValues ? "Q-values" : "Move probabilities"}. ${expects}${solver}`;
}
