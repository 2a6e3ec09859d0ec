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

function pieces(picture) {
  const found = new Map();
  for (const shape of picture?.shapes ?? []) {
    if (shape.piece) found.set(shape.piece, [...(found.get(shape.piece) ?? []), shape]);
  }
  return found;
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

/** Paint `picture` into a layer, animating changes from `previous`. Skip shapes whose move `offered` rejects. */
export function paint(layer, picture, previous = null, offered = () => true) {
  const [now, before, groups] = [pieces(picture), pieces(previous), new Map()];
  layer.closest("svg").setAttribute("viewBox", `0 0 ${picture.width} ${picture.height}`);
  layer.replaceChildren();
  for (const shape of picture.shapes) {
    if (shape.move && (!(shape.fill || shape.outline) || !offered(shape.move))) continue;
    if (shape.piece && !groups.has(shape.piece)) {
      groups.set(shape.piece, layer.appendChild(svg("g", { "data-piece": shape.piece })));
    }
    (groups.get(shape.piece) ?? layer).append(element(shape));
  }
  if (previous && !calm.matches) groups.forEach((group, name) => animate(group, now.get(name), before.get(name)));
}
