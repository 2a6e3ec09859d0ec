// The review of a game: it asks the server until every move is judged, and shows one mistake at a time.

import { outline } from "./board.js";
import { ask, byId, counted, enable, html } from "./dom.js";

const BETTER_LISTED = 3;

export class Review {
  #subject = null;
  #result = null;

  /** `changed` is called with each answer, and told whether it was the last; `complain` is given each error. */
  constructor(changed, complain) {
    Object.assign(this, { changed, complain });
  }

  get mistakes() {
    return this.#result?.mistakes ?? [];
  }

  get values() {
    return this.#result?.values ?? null;
  }

  /** Starts again whenever the game or the judge has changed. */
  async follow(view) {
    const judge = view.settings.review;
    const subject = judge ? JSON.stringify([view.id, view.record, judge]) : null;
    if (subject === this.#subject) return;
    this.#subject = subject;
    this.#result = null;
    try {
      while (subject && subject === this.#subject && !this.#result?.done) {
        const result = await ask(`tables/${view.id}/review`, { judge });
        if (subject !== this.#subject) return;
        this.#result = result;
        this.changed(result.done);
      }
    } catch (refusal) {
      if (subject === this.#subject) this.#subject = null;
      this.complain(refusal);
    }
  }

  /** The ply before the nearest mistake in that direction, 1 or -1, or undefined. */
  nearest(ply, direction) {
    const plies = this.mistakes.map((mistake) => mistake.ply - 1);
    return direction > 0 ? plies.find((each) => each > ply) : plies.findLast((each) => each < ply);
  }

  #scope(view) {
    const { judged, earlier, hasAgent } = this.#result;
    const solver = earlier
      ? `The solver judged the last ${counted(judged, "move")}. The ${earlier} before them would take it too long.`
      : "The solver judged every move.";
    const agent = view.settings.review === "agent" && hasAgent ? " AlphaZero judged those; its marks are hollow." : "";
    return `${solver}${earlier ? agent : ""}`;
  }

  #describe(view, mistake) {
    const number = this.mistakes.indexOf(mistake) + 1;
    const judge = mistake.judge === "agent" ? " by AlphaZero's estimate" : "";
    return [
      html("p", {},
        html("b", { class: "played" }, `${mistake.ply}. ${view.seatNames[mistake.seat]}'s ${mistake.label}`),
        ` ${mistake.cost}${judge}. `,
        html("b", { class: "better" }, `Better: ${mistake.betterLabels.slice(0, BETTER_LISTED).join(" or ")}.`)),
      html("p", { class: "small" }, `Best line: ${mistake.line.join(" ")}. Mistake ${number} of ${this.mistakes.length}.`),
    ];
  }

  #verdict(view, mistake) {
    const result = this.#result;
    if (!result?.done) {
      const bar = html("progress", { "aria-label": "Review", max: result?.total || null, value: result?.judged });
      return [html("p", {}, result ? `Judged ${result.judged} of ${result.total} moves…` : "Reviewing…"), bar];
    }
    if (mistake) return this.#describe(view, mistake);
    const found = this.mistakes.length ? `${counted(this.mistakes.length, "mistake")} found.` : "No mistake found.";
    return [html("p", {}, html("b", {}, found), ` ${this.#scope(view)}`)];
  }

  /** `marks` is the board's layer for the played and the better move. */
  draw(view, marks) {
    const isOn = Boolean(view.settings.review);
    const mistake = this.mistakes.find((each) => each.ply === view.ply + 1);
    const mark = (move, className) => view.board.targets.filter((t) => t.move === move).map((t) => outline(t, className));
    const canAsk = this.#result?.hasAgent && this.#result.earlier && view.settings.review === "solver";
    byId("verdict").hidden = !isOn;
    byId("verdict").replaceChildren(...(isOn ? this.#verdict(view, mistake) : []));
    byId("review-summary").hidden = !this.#result?.done;
    byId("review-scope").textContent = this.#result?.done ? this.#scope(view) : "";
    byId("ask-agent").hidden = !canAsk;
    enable("previous-mistake", this.nearest(view.ply, -1) !== undefined);
    enable("next-mistake", this.nearest(view.ply, 1) !== undefined);
    if (mistake) marks.replaceChildren(...mark(mistake.move, "played"), ...mark(mistake.better[0], "better"));
  }
}
