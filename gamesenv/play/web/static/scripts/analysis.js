// The analysis panel, which shows an agent's and the solver's evaluations as badges on the board and as a list.

import { isBar } from "./board.js";
import { ask, byId, counted, html, listPlayers, svg } from "./dom.js";
import { centre, element } from "./picture.js";

const LISTED = 6;
const BARS_SHOWN = 3;
const USUAL_ANALYSTS = ["pretrained", "mcts:5000"];

const signed = (value) => `${value < -0.005 ? "−" : "+"}${Math.abs(value).toFixed(2)}`;
const worded = ({ worth }, areValues) => (areValues ? signed(worth) : `${Math.round(100 * worth)}%`);

/** Return the solver's verdict on a move as [symbol, word]. The symbol lets it be read without colour. */
function verdictOf({ verdict }) {
  if (verdict === null) return ["", ""];
  if (Math.abs(verdict) < 1e-9) return ["=", "even"];
  if (Math.abs(verdict) < 0.999) return [verdict > 0 ? "+" : "−", signed(verdict)];
  return verdict > 0 ? ["✓", "wins"] : ["✗", "loses"];
}

function badge(target, text, isBest) {
  const [x, middle] = centre(target);
  const width = Math.min(0.16 + 0.15 * text.length, 0.94);
  // On a large token or a button, the badge goes below the label.
  const y = middle + (target.radius > 0.3 ? 0.42 : target.kind === "rect" && !isBar(target) ? target.height / 2 : 0);
  const box = { kind: "rect", x: x - width / 2, y: y - 0.16, width, height: 0.32, corner: 0.1 };
  const words = { kind: "text", x, y, size: text.length > 5 ? 0.2 : 0.23, text };
  return svg("g", { class: isBest ? "badge best" : "badge" }, element(box), element(words));
}

/** Return the badges of the moves. Until a piece is selected, each piece has the badge of its best move. */
function badges(view, analysis, way, selected) {
  const spotOf = (target) => {
    if (selected) return target.origin === selected ? target : null;
    return target.origin ? view.board.origins.find((origin) => origin.piece === target.origin) : target;
  };
  const targets = new Map(view.board.targets.filter((t) => t.way === way).map((target) => [target.move, spotOf(target)]));
  const bars = [];
  const labels = [];
  const taken = new Set();
  analysis.moves.forEach((move, rank) => {
    const target = targets.get(move.move);
    if (!target || taken.has(String(centre(target)))) return;
    if (target.kind === "rect" && (bars.length >= BARS_SHOWN || (!analysis.areValues && move.worth < 0.02))) return;
    taken.add(String(centre(target)));
    if (target.kind === "rect") bars.push(element(target, { class: "advised" }));
    labels.unshift(badge(target, `${worded(move, analysis.areValues)}${verdictOf(move)[0]}`, rank === 0));
  });
  return [...bars, ...labels];
}

/** List the best moves, and always include the move that was played. */
function drawAdvice(view, result) {
  const { moves, areValues } = result;
  const played = view.moves[view.ply]?.move.split("/")[0];
  const item = (move) => {
    const [mark, word] = verdictOf(move);
    const meter = html("meter", { min: areValues ? -1 : 0, max: 1, value: move.worth, "aria-hidden": true });
    const verdict = html("i", { class: word }, Math.abs(move.verdict) % 1 ? word : `${mark} ${word}`.trim());
    const name = html("b", {}, move.label, move.move === played ? html("small", {}, " played") : "");
    return html("li", {}, name, meter, html("span", {}, worded(move, areValues)), verdict);
  };
  byId("advice").replaceChildren(...moves.filter((move, rank) => rank < LISTED || move.move === played).map(item));
  byId("legend").textContent = [...(view.done ? [] : legend(view, result)), timeRemark(result)].join(" ");
}

/** Return the sentences that explain the figures of a live position. */
function legend(view, { moves, areValues, values }) {
  const name = view.seatNames[view.mover];
  const value = values?.[view.ply]?.[view.mover];
  const scale = "from −1 (the worst result) to +1 (the best)";
  return [
    areValues ? `Each figure is the result that the agent expects after that move, ${scale}.` : "Each figure shows how strongly the agent prefers that move.",
    value === undefined ? "" : `It expects ${signed(value)} for ${name}${areValues ? "" : `, on a scale ${scale}`}.`,
    moves[0]?.verdict === null ? "This position is too large for the solver to answer quickly." : `The signs are the solver's exact results for ${name}.`,
  ];
}

/** Return the sentences that say what the agent had no time for, if anything. */
function timeRemark({ values, isCutShort, seconds }) {
  const missing = values?.filter((each) => !each).length;
  const limit = counted(seconds, "second");
  const remarks = isCutShort ? [`The search of this position was stopped early, at the time limit of ${limit}.`] : [];
  if (missing) remarks.push(`The chart has a gap at ${counted(missing, "position")} that the agent had no time for in ${limit}.`);
  return remarks.join(" ");
}

export class Analysis {
  #game = null;
  #subject = null;
  #result = null;

  /** Create the panel. `changed` is called when a result arrives, and `complain` is called with each error. */
  constructor(changed, complain) {
    Object.assign(this, { changed, complain });
  }

  get values() {
    return this.#result?.values ?? null;
  }

  async #listAnalysts({ id, game, options, seats, settings }) {
    const { players } = await ask("players", { game, options });
    const runs = seats.map((seat) => seat.id).filter((each) => each.startsWith("run:"));
    const analysts = players.filter((player) => player.id !== "person" && player.group !== "Levels");
    listPlayers(byId("analyst"), analysts, [settings.analyst, ...runs, ...USUAL_ANALYSTS]);
    this.#game = id;
  }

  /** Request a new analysis if the position or the analyst has changed. */
  async follow(view) {
    const { analysis, analyst } = view.settings;
    const subject = analysis ? JSON.stringify([view.id, view.record, view.ply, analyst]) : null;
    if (subject === this.#subject) return;
    this.#subject = subject;
    this.#result = null;
    if (!subject) return;
    try {
      if (this.#game !== view.id) await this.#listAnalysts(view);
      const result = await ask(`tables/${view.id}/analysis`, { ply: view.ply, analyst: byId("analyst").value });
      if (subject !== this.#subject) return;
      this.#result = result;
      this.changed();
    } catch (refusal) {
      if (subject !== this.#subject) return;
      if (refusal.isPassing) this.#subject = null; // The next view then asks again.
      this.complain(refusal);
    }
  }

  /** Draw the list of moves, and put the badges on the board. */
  draw(view, board, way) {
    byId("analysis").hidden = !view.settings.analysis;
    byId("analysis").setAttribute("aria-busy", !this.#result);
    if (!this.#result) return;
    const best = this.#result.moves[0]?.move;
    const arrows = board.pointOut(best, "advised").filter((mark) => mark.matches(".arrow"));
    board.overlay.replaceChildren(...arrows, ...badges(view, this.#result, way, board.selected));
    drawAdvice(view, this.#result);
  }
}
