// SVG drawing of the shapes that a game describes, with animation of what changed. Lengths are in board cells.

import { svg } from "./dom.js";

const TYPE_SCALE = 100; // Text is drawn large and scaled down, because browsers lay out tiny font sizes badly.
const calm = matchMedia("(prefers-reduced-motion: reduce)");

export const centre = (shape) =>
  shape.kind === "rect" ? [shape.x + shape.width / 2, shape.y + shape.height / 2] : [shape.x, shape.y];

export function element(shape, attributes = {}) {
  const { x, y, fill = "none" } = shape;
  if (shape.kind === "rect") {
    return svg("rect", { x, y, width: shape.width, height: shape.height, rx: shape.corner, fill, ...attributes });
  }
  if (shape.kind === "circle") {
    const edge = { stroke: shape.outline, "stroke-width": 0.04 };
    return svg("circle", { cx: x, cy: y, r: shape.radius - (shape.outline ? 0.02 : 0), fill, ...edge, ...attributes });
  }
  const transform = `translate(${x} ${y}) scale(${1 / TYPE_SCALE})`;
  return svg("text", { transform, "font-size": shape.size * TYPE_SCALE, fill, ...attributes }, shape.text);
}

/** Return whether a shape is painted. A mark is not if it has no colour, or if `offered` rejects its move. */
export const isVisible = (shape, offered) => !shape.move || Boolean((shape.fill || shape.outline) && offered(shape.move));

function pieces(picture) {
  const found = new Map();
  for (const shape of picture?.shapes ?? []) {
    if (shape.piece && !shape.origin) found.set(shape.piece, [...(found.get(shape.piece) ?? []), shape]);
  }
  return found;
}

/** Return a text that is equal for two pieces if they look the same, wherever they stand. */
function looks(parts) {
  const [left, top] = centre(parts[0]);
  const hundredths = (length) => Math.round(100 * length);
  return JSON.stringify(parts.map(({ x, y, piece, ...rest }) => [hundredths(x - left), hundredths(y - top), rest]));
}

const standingAt = (all, point) =>
  [...all].filter(([, parts]) => centre(parts[0]).every((value, axis) => Math.abs(value - point[axis]) < 0.3));

/**
 * Return [origin, target] pairs of names for the moves of `picture` that its pieces, `from`, have made in `to`. This
 * finds the piece that moved when pieces are named after their cells, and so change their names.
 */
function movesMade(picture, from, to) {
  const isUnchanged = (name) => JSON.stringify(from.get(name)) === JSON.stringify(to.get(name));
  return (picture.targets ?? [])
    .filter(({ origin }) => from.has(origin) && !to.has(origin))
    .flatMap((target) => standingAt(to, centre(target)).map(([name]) => [target.origin, name]))
    .filter(([origin, name]) => !isUnchanged(name) && looks(to.get(name)) === looks(from.get(origin)));
}

function animate(group, now, before) {
  const [x, y] = centre(now[0]);
  group.style.transformOrigin = `${x}px ${y}px`;
  if (!before) return group.animate({ transform: ["scale(1.25)", "none"], opacity: [0, 1] }, 160);
  const [dx, dy] = [centre(before[0])[0] - x, centre(before[0])[1] - y];
  if (dx || dy) return group.animate({ transform: [`translate(${dx}px, ${dy}px)`, "none"] }, { duration: 200, easing: "ease" });
  if (now[0].kind === "rect" || JSON.stringify(now) === JSON.stringify(before)) return null;
  // A disc turns over: its old face narrows to nothing, and the new one widens.
  const old = svg("g", {}, ...before.map((shape) => element(shape)));
  old.style.transformOrigin = group.style.transformOrigin;
  group.before(old);
  old.animate({ transform: ["none", "scaleX(0)"] }, { duration: 150, fill: "forwards" }).onfinish = () => old.remove();
  return group.animate({ transform: ["scaleX(0)", "none"] }, { duration: 150, delay: 150, fill: "backwards" });
}

/**
 * Paint `picture` into a layer, animating changes from `previous`. Skip shapes whose move `offered` rejects, and those
 * that wait for a piece to be selected.
 */
export function paint(layer, picture, previous = null, offered = () => true) {
  const [now, before, groups] = [pieces(picture), pieces(previous), new Map()];
  layer.closest("svg").setAttribute("viewBox", `0 0 ${picture.width} ${picture.height}`);
  layer.replaceChildren();
  for (const shape of picture.shapes) {
    if (shape.origin || !isVisible(shape, offered)) continue;
    if (shape.piece && !groups.has(shape.piece)) {
      groups.set(shape.piece, layer.appendChild(svg("g", { "data-piece": shape.piece })));
    }
    (groups.get(shape.piece) ?? layer).append(element(shape));
  }
  if (!previous || calm.matches) return;
  const takenBack = movesMade(picture, now, before).map(([origin, name]) => [name, origin]);
  const earlierNames = new Map([...takenBack, ...movesMade(previous, before, now)].map(([old, name]) => [name, old]));
  groups.forEach((group, name) => animate(group, now.get(name), before.get(earlierNames.get(name) ?? name)));
}
