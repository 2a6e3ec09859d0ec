// The interactive board. The mouse, touch and keys choose among targets, which are the moves that the server lists.

import { svg } from "./dom.js";
import { centre, element, paint } from "./picture.js";

// The distances, in board cells, from a round target's centre to the edge of its square and to the edge of its cell.
const SQUARE = 0.41;
const CELL = 0.5;
// The clickable margin around a bar (a wall), in board cells. A tap well inside a square selects no bar.
const BAR_MARGIN = { mouse: 0.07, finger: 0.2 };
const TO_PLAY = ": Enter plays it.";
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export const isBar = (target) => target?.kind === "rect" && Math.min(target.width, target.height) < 0.3;
const distance = (target, [x, y]) => Math.hypot(centre(target)[0] - x, centre(target)[1] - y);
const least = (items, cost) => items.reduce((best, item) => (!best || cost(item) < cost(best) ? item : best), null);

/** Return whether a point is within `reach` of a round target's centre, or of any other target's edge. */
function covers(target, [x, y], reach) {
  const across = Math.abs(centre(target)[0] - x) - (target.width ?? 0) / 2;
  const down = Math.abs(centre(target)[1] - y) - (target.height ?? 0) / 2;
  return Math.max(across, down) <= reach;
}

/** Return the bar nearest to a point. Where two bars cross, prefer the one whose centre line is nearer. */
function nearestBar(bars, [x, y]) {
  const offLine = (bar) => Math.abs(bar.width > bar.height ? centre(bar)[1] - y : centre(bar)[0] - x);
  return least(bars, (bar) => distance(bar, [x, y]) + 4 * offLine(bar));
}

/** Return an SVG outline of a target. A round target is outlined at the size of a piece. */
export const outline = (target, className) =>
  element(target.kind === "circle" ? { ...target, radius: 0.44 } : target, { class: className });

export class Board {
  #targets = [];
  #picture = null;
  #chosen = null;
  #pointer = "mouse";
  #closed = "";

  /**
   * Create a board in the SVG element `root`.
   * `play(move)` is called with the name of the move that the user plays.
   * `tell(text, refused)` is called with a message to show, and whether it explains a refusal.
   * `offer(target)` is called with the tapped target that is waiting for confirmation, or with null.
   */
  constructor(root, { play, tell, offer }) {
    Object.assign(this, { root, play, tell, offer });
    [this.drawing, this.overlay, this.marks, this.preview] = [0, 1, 2, 3].map(() => root.appendChild(svg("g")));
    root.addEventListener("pointerdown", (event) => (this.#pointer = event.pointerType));
    root.addEventListener("pointermove", (event) => {
      const target = event.pointerType === "mouse" ? this.#under(event, false) : this.#chosen;
      if (target !== this.#chosen) this.#choose(target);
    });
    root.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && this.#chosen && this.#choose(null));
    root.addEventListener("click", (event) => this.#click(event));
    root.addEventListener("keydown", (event) => this.#key(event));
  }

  /**
   * Draw a picture, and offer the targets whose way of placing a piece is `way`. If `closed` is not empty, no move can
   * be chosen, and `closed` is the reason to show.
   */
  show(picture, { way, closed, animated }) {
    const ways = new Map(picture.targets.map((target) => [target.move, target.way]));
    const isSame = JSON.stringify(picture.shapes) === JSON.stringify(this.#picture?.shapes);
    const kept = isSame && this.#chosen?.move;
    paint(this.drawing, picture, animated ? this.#picture : null, (move) => ways.get(move) === way);
    this.#picture = picture;
    this.#closed = closed;
    this.#targets = closed ? [] : picture.targets.filter((target) => target.way === way);
    this.overlay.replaceChildren();
    this.marks.replaceChildren();
    this.#chosen = this.#targets.find((target) => target.move === kept) ?? null;
    if (!this.#chosen) this.#preview(null, false);
  }

  /** Play the selected target, if it is legal. */
  confirm() {
    if (this.#chosen && !this.#chosen.refusal) this.play(this.#chosen.move);
  }

  turn() {
    this.#chooseByFinger(this.#twin(this.#chosen));
  }

  cancel() {
    this.#choose(null);
  }

  #twin(bar) {
    return this.#targets.find((target) => target !== bar && distance(target, centre(bar)) < 0.01) ?? bar;
  }

  #under(event, byFinger) {
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(this.root.getScreenCTM().inverse());
    const point = [x, y];
    const bars = this.#targets.filter(isBar);
    const others = this.#targets.filter((target) => !isBar(target));
    const within = (reach) => others.find((target) => covers(target, point, target.kind === "circle" ? reach : 0));
    const nearBars = bars.filter((bar) => covers(bar, point, byFinger ? BAR_MARGIN.finger : BAR_MARGIN.mouse));
    // A tap beside a groove selects the wall. A mouse is precise, so anywhere in a square selects that square.
    return (byFinger ? null : within(SQUARE)) ?? nearestBar(nearBars, point) ?? within(CELL) ?? null;
  }

  #preview(target, waits) {
    this.root.classList.toggle("pointing", Boolean(target && !target.refusal));
    this.preview.replaceChildren(...(target ? [outline(target, target.refusal ? "preview refused" : "preview")] : []));
    this.offer(waits ? target : null);
  }

  #choose(target, advice = "", waits = false) {
    this.#chosen = target;
    this.#preview(target, waits);
    if (!target) this.tell("");
    else if (target.refusal) this.tell(`${target.label}: ${target.refusal}`, true);
    else this.tell(`${target.label}${advice}`);
  }

  #chooseByFinger(target) {
    this.#choose(target, isBar(target) ? ": place this wall?" : ": tap it again to play it.", true);
  }

  #click(event) {
    if (this.#closed) return this.tell(this.#closed, true);
    const byFinger = this.#pointer !== "mouse";
    const target = this.#under(event, byFinger);
    // A finger cannot hover, so its first tap only shows a move. Bars lie too close for a second tap to place one.
    if (byFinger && target && (target !== this.#chosen || isBar(target))) this.#chooseByFinger(target);
    else if (!target || target.refusal) this.#choose(target);
    else this.play(target.move);
  }

  #key(event) {
    const legal = this.#targets.filter((target) => !target.refusal);
    const from = this.#chosen;
    const arrow = ARROWS[event.key];
    if (this.#closed && event.key === "Enter") this.tell(this.#closed, true);
    if (event.ctrlKey || event.metaKey || event.altKey || !legal.length) return;
    if (arrow) {
      this.#choose(from ? (this.#towards(legal, from, arrow) ?? from) : legal[0], TO_PLAY);
    } else if (event.key.toLowerCase() === "r" && from) {
      this.#choose(this.#twin(from), TO_PLAY);
    } else if (["Enter", " "].includes(event.key) && from) {
      this.confirm();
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
