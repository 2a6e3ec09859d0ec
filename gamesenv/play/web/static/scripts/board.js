// The interactive board. The mouse, touch and keys choose among targets, which are the moves that the server lists.
// A target with an origin is offered only while that piece is selected. Until then the piece itself is the target.

import { svg } from "./dom.js";
import { centre, element, isVisible, paint } from "./picture.js";

// The distances, in board cells, from a round target's centre to the edge of its square and to the edge of its cell.
const SQUARE = 0.41;
const CELL = 0.5;
// A tap's position is rounded to a pixel, so a square gets this much more for a finger, and more again once chosen.
const FINGER_SLACK = 0.025;
// The clickable margin around a bar (a wall), in board cells. It never takes anything from a marked square.
const BAR_MARGIN = { mouse: 0.07, finger: 0.2 };
const MOVES_LISTED = 6;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export const isBar = (target) => target?.kind === "rect" && Math.min(target.width, target.height) < 0.3;
const isOrigin = (target) => Boolean(target) && !target.move;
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

/**
 * Return the target that a click or a tap at a point means, or null. A marked square has its whole face, and a bar has
 * its groove and the edges of the unmarked squares beside it. `chosen` is the target that is shown already, if any.
 */
function targetAt(targets, point, byFinger, chosen = null) {
  const within = (reachOf) => {
    const near = targets.filter((target) => !isBar(target) && covers(target, point, target.kind === "circle" ? reachOf(target) : 0));
    return least(near, (target) => distance(target, point));
  };
  const face = (target) => SQUARE + (byFinger ? FINGER_SLACK * (target === chosen ? 2 : 1) : 0);
  const bars = targets.filter((target) => isBar(target));
  const bar = nearestBar(bars.filter((each) => covers(each, point, byFinger ? BAR_MARGIN.finger : BAR_MARGIN.mouse)), point);
  const canPlaceBars = bars.some((each) => !each.refusal);
  return within(face) ?? (canPlaceBars ? bar : null) ?? within(() => CELL) ?? bar;
}

/** Return an SVG outline of a target. A round target is outlined at the size of a piece. */
const outline = (target, className) =>
  element(target.kind === "circle" ? { ...target, radius: 0.44 } : target, { class: className });

/** Return an SVG arrow from the centre of one shape to the centre of another. It stops short of both. */
function arrow(from, to, className) {
  const [[x, y], length] = [centre(from), distance(to, centre(from))];
  const degrees = (Math.atan2(centre(to)[1] - y, centre(to)[0] - x) * 180) / Math.PI;
  const tip = length - 0.12;
  const d = `M 0.3 0 H ${tip} m -0.2 -0.16 l 0.2 0.16 l -0.2 0.16`;
  return svg("path", { class: `arrow ${className}`, d, transform: `translate(${x} ${y}) rotate(${degrees})` });
}

export class Board {
  #offered = [];
  #targets = [];
  #picture = null;
  #chosen = null;
  #selected = null;
  #pointer = "mouse";
  #closed = "";

  /**
   * Create a board in the SVG element `root`.
   * `play(move)` is called with the name of the move that the user plays.
   * `tell(text, refused)` is called with a message to show, and whether it explains a refusal.
   * `offer(target)` is called with the tapped target that is waiting for confirmation, or with null.
   * `onSelect()` is called after the user has selected a piece, or has cancelled the selection.
   * `onClosedClick(find)` is called after a click on a board that takes no move. `find(targets)` returns the one of
   * `targets` that was clicked, or null.
   */
  constructor(root, { play, tell, offer, onSelect = () => {}, onClosedClick = () => {} }) {
    Object.assign(this, { root, play, tell, offer, onSelect, onClosedClick });
    for (const layer of ["drawing", "choices", "marks", "overlay", "preview"]) this[layer] = root.appendChild(svg("g"));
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
    const kept = isSame && this.#chosen;
    paint(this.drawing, picture, animated ? this.#picture : null, (move) => ways.get(move) === way);
    this.#picture = picture;
    this.#closed = closed;
    this.#offered = closed ? [] : picture.targets.filter((target) => target.way === way);
    this.overlay.replaceChildren();
    this.marks.replaceChildren();
    this.#offerTargets(isSame ? this.#selected : null);
    this.#chosen = this.#targets.find((target) => kept && target.move === kept.move && target.piece === kept.piece) ?? null;
    if (!this.#chosen) this.#preview(null, false);
  }

  /** The name of the selected piece, or null. */
  get selected() {
    return this.#selected;
  }

  /**
   * Return the SVG elements that point out a move: an outline of its target, and an arrow from its piece. While a piece
   * is selected, only the pieces of other moves are outlined, since their targets are not offered.
   */
  pointOut(move, className) {
    return this.#picture.targets.filter((target) => target.move === move).flatMap((target) => {
      const piece = this.#picture.origins.find((origin) => origin.piece === target.origin);
      if (this.#selected && this.#selected !== target.origin) return piece ? [outline(piece, className)] : [];
      return [outline(target, className), ...(piece ? [arrow(piece, target, className)] : [])];
    });
  }

  /** Play the chosen target if it is a legal move, or select it if it is a piece. */
  confirm() {
    if (isOrigin(this.#chosen)) this.#select(this.#chosen.piece);
    else if (this.#chosen && !this.#chosen.refusal) this.play(this.#chosen.move);
  }

  turn() {
    this.#chooseByFinger(this.#twin(this.#chosen));
  }

  cancel() {
    this.#choose(null);
  }

  #movesOf(piece) {
    return this.#offered.filter((target) => target.origin === piece && !target.refusal);
  }

  /** Select the piece `name` if it can move, and list and draw what can be chosen then. */
  #offerTargets(name) {
    const pieces = this.#picture.origins.filter(({ piece }) => this.#movesOf(piece).length);
    this.#selected = pieces.some(({ piece }) => piece === name) ? name : null;
    this.#targets = [
      ...this.#offered.filter((target) => this.#selected && target.origin === this.#selected),
      ...pieces.map((origin) => ({ ...origin, move: null, origin: null, label: origin.piece })),
      ...this.#offered.filter((target) => !target.origin),
    ];
    const ringed = pieces.filter(({ piece }) => !this.#selected || piece === this.#selected);
    const isOffered = (move) => this.#offered.some((target) => target.move === move);
    const revealed = this.#picture.shapes.filter((shape) => shape.origin === this.#selected && isVisible(shape, isOffered));
    this.choices.replaceChildren(
      ...ringed.map((origin) => outline(origin, this.#selected ? "selected" : "movable")),
      ...revealed.map((shape) => element(shape, { class: shape.move ? "target" : null })),
    );
  }

  /** Select a piece. Selecting it again, or passing null, cancels the selection. */
  #select(name) {
    this.#offerTargets(name === this.#selected ? null : name);
    this.#choose(null);
    this.onSelect();
  }

  #describeSelection() {
    const labels = this.#movesOf(this.#selected).map((target) => target.label);
    const more = labels.length > MOVES_LISTED ? ` and ${labels.length - MOVES_LISTED} more` : "";
    return `${this.#selected} is selected. Choose its move: ${labels.slice(0, MOVES_LISTED).join(", ")}${more}.`;
  }

  #twin(bar) {
    const isRival = (target) => target !== bar && target.move && target.origin === bar.origin;
    return this.#targets.find((target) => isRival(target) && distance(target, centre(bar)) < 0.01) ?? bar;
  }

  #pointOf(event) {
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(this.root.getScreenCTM().inverse());
    return [x, y];
  }

  /** Return the target at a pointer's position. A target of the selected piece hides any other on its square. */
  #under(event, byFinger) {
    const among = (targets) => targetAt(targets, this.#pointOf(event), byFinger, this.#chosen);
    return among(this.#targets.filter((target) => target.origin)) ?? among(this.#targets);
  }

  /** Return the labels of the legal moves whose marks lie on the same spot as that of `target`, with its own. */
  #sharing(target) {
    const isRival = (other) => other.move && !other.refusal && !isBar(other) && other.origin === target.origin;
    const rivals = this.#targets.filter((other) => isRival(other) && distance(other, centre(target)) < 0.01);
    return [...new Set(rivals.map((other) => other.label))];
  }

  #preview(target, waits) {
    this.root.classList.toggle("pointing", Boolean(target && !target.refusal));
    this.preview.replaceChildren(...(target ? [outline(target, `preview${target.refusal ? " refused" : ""}${isBar(target) ? " wall" : ""}`)] : []));
    this.offer(waits ? target : null);
  }

  #choose(target, advice = "", waits = false) {
    this.#chosen = target;
    this.#preview(target, waits);
    if (!target) this.tell(this.#selected ? this.#describeSelection() : "");
    else if (target.refusal) this.tell(`${target.label}: ${target.refusal}`, true);
    else this.tell(`${target.label}${advice}`);
  }

  #chooseByFinger(target) {
    this.#choose(target, isBar(target) ? ": place this wall?" : ": tap it again to play it.", true);
  }

  #chooseByKey(target, more = "") {
    const effect = isOrigin(target) ? "selects this piece" : "plays it";
    this.#choose(target, `: Enter ${effect}${this.#selected ? ", and Escape cancels" : ""}.${more}`);
  }

  #click(event) {
    const byFinger = this.#pointer !== "mouse";
    if (this.#closed) {
      this.tell(this.#closed, true);
      return this.onClosedClick((targets) => targetAt(targets, this.#pointOf(event), byFinger));
    }
    const target = this.#under(event, byFinger);
    if (isOrigin(target)) return this.#select(target.piece);
    if (this.#selected && !target?.origin) {
      this.#select(null);
      // A click beside the piece's targets must not play another move unawares. A button says what it does.
      if (target?.kind !== "rect" || isBar(target)) return;
    }
    const sharing = target && !isBar(target) ? this.#sharing(target) : [];
    // A finger cannot hover, so its first tap only shows a move, unless selecting the piece has shown it already. Bars
    // lie too close for a second tap to place one.
    const isShown = target === this.#chosen || target?.origin;
    if (sharing.length > 1) this.tell(`A click cannot choose between ${sharing.join(" and ")}, whose marks overlap.`, true);
    else if (byFinger && target && (!isShown || isBar(target))) this.#chooseByFinger(target);
    else if (!target || target.refusal) this.#choose(target);
    else this.play(target.move);
  }

  #key(event) {
    const legal = this.#targets.filter((target) => !target.refusal && (target.origin ?? null) === this.#selected);
    const from = this.#chosen;
    const arrow = ARROWS[event.key];
    if (this.#closed && event.key === "Enter") this.tell(this.#closed, true);
    if (event.ctrlKey || event.metaKey || event.altKey || !legal.length) return;
    if (arrow) {
      this.#chooseByKey(from ? (this.#towards(legal, from, arrow) ?? from) : legal[0]);
    } else if (event.key.toLowerCase() === "r" && from) {
      this.#chooseByKey(this.#twin(from));
    } else if (["Enter", " "].includes(event.key) && from) {
      this.confirm();
      if (isOrigin(from) && this.#selected) this.#chooseByKey(this.#movesOf(this.#selected)[0], ` ${this.#describeSelection()}`);
    } else if (event.key === "Escape" && this.#selected) {
      const name = this.#selected;
      this.#select(null);
      this.#chooseByKey(this.#targets.find((target) => isOrigin(target) && target.piece === name));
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
