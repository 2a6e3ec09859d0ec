// The board as an input: pointer, touch and keys choose among the targets that the server lists.

import { svg } from "./dom.js";
import { centre, element, paint } from "./picture.js";

const REACH = 0.5; // From a round target's centre.
const MARGIN = { mouse: 0.07, touch: 0.14 }; // Around a bar.
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const distance = (target, [x, y]) => Math.hypot(centre(target)[0] - x, centre(target)[1] - y);
const least = (items, cost) => items.reduce((best, item) => (!best || cost(item) < cost(best) ? item : best), null);

function covers(target, [x, y], margin) {
  const [dx, dy] = [Math.abs(centre(target)[0] - x), Math.abs(centre(target)[1] - y)];
  if (target.kind === "circle") return Math.max(dx, dy) <= REACH;
  return dx <= target.width / 2 + margin && dy <= target.height / 2 + margin;
}

export class Board {
  #targets = [];
  #picture = null;
  #chosen = null;
  #pointer = "mouse";

  /** `play` is given a move's name, and `tell` a sentence and whether it is a refusal. */
  constructor(root, play, tell) {
    Object.assign(this, { root, play, tell });
    [this.drawing, this.overlay, this.preview] = [0, 1, 2].map(() => root.appendChild(svg("g")));
    root.addEventListener("pointerdown", (event) => (this.#pointer = event.pointerType));
    root.addEventListener("pointermove", (event) => {
      if (event.pointerType === "mouse") this.#choose(this.#under(event, MARGIN.mouse));
    });
    root.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && this.#choose(null));
    root.addEventListener("click", (event) => this.#click(event));
    root.addEventListener("keydown", (event) => this.#key(event));
  }

  /** `way` picks among the ways to place a piece. Unless `live`, nothing can be chosen. */
  show(picture, { way, live, animated }) {
    const ways = new Map(picture.targets.map((target) => [target.move, target.way]));
    paint(this.drawing, picture, animated ? this.#picture : null, (move) => ways.get(move) === way);
    this.#picture = picture;
    this.#targets = live ? picture.targets.filter((target) => target.way === way) : [];
    this.overlay.replaceChildren();
    this.#choose(null);
  }

  #under(event, margin) {
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(this.root.getScreenCTM().inverse());
    const near = this.#targets.filter((target) => covers(target, [x, y], margin));
    const bars = near.filter((target) => target.kind === "rect");
    // At a crossing, the bar whose own line is nearer.
    const offLine = (bar) => Math.abs(bar.width > bar.height ? centre(bar)[1] - y : centre(bar)[0] - x);
    return least(bars, (bar) => distance(bar, [x, y]) + 4 * offLine(bar)) ?? least(near, (t) => distance(t, [x, y]));
  }

  #choose(target, advice = "") {
    if (target === this.#chosen && !advice) return;
    this.#chosen = target;
    this.root.classList.toggle("pointing", Boolean(target && !target.refusal));
    this.preview.replaceChildren();
    if (!target) return this.tell("");
    const shape = target.kind === "circle" ? { ...target, radius: 0.42 } : target;
    this.preview.append(element(shape, { class: target.refusal ? "preview refused" : "preview" }));
    this.tell(target.refusal ? `${target.move}: ${target.refusal}` : `${target.move}${advice}`, Boolean(target.refusal));
  }

  #click(event) {
    const byHand = this.#pointer !== "mouse";
    const target = this.#under(event, byHand ? MARGIN.touch : MARGIN.mouse);
    // A finger cannot hover, and a bar is thin: the first tap shows it, and the second places it.
    const showFirst = byHand && target?.kind === "rect" && target !== this.#chosen;
    if (!target || target.refusal || showFirst) this.#choose(target, ": tap again to place it.");
    else this.play(target.move);
  }

  #key(event) {
    const legal = this.#targets.filter((target) => !target.refusal);
    const [from, arrow] = [this.#chosen, ARROWS[event.key]];
    if (event.ctrlKey || event.metaKey || event.altKey || !legal.length) return;
    if (arrow) {
      this.#choose(from ? (this.#towards(legal, from, arrow) ?? from) : legal[0], ": Enter plays it.");
    } else if (event.key.toLowerCase() === "r" && from) {
      const twin = this.#targets.find((target) => target !== from && distance(target, centre(from)) < 0.01);
      this.#choose(twin ?? from, ": Enter plays it.");
    } else if (["Enter", " "].includes(event.key) && from && !from.refusal) {
      this.play(from.move);
    } else return;
    event.preventDefault();
  }

  #towards(targets, from, [right, down]) {
    const offset = (target) => centre(target).map((value, axis) => value - centre(from)[axis]);
    const along = (target) => offset(target)[0] * right + offset(target)[1] * down;
    const aside = (target) => Math.abs(offset(target)[0] * down + offset(target)[1] * right);
    const unlike = (target) => (target.width === from.width ? 0 : 0.01);
    return least(targets.filter((t) => along(t) > 0.01), (t) => along(t) + 0.9 * aside(t) + unlike(t));
  }
}
