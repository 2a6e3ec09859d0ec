// The review of a game: it asks the server until every move is judged, and shows one mistake at a time.

import { ask, byId, counted, enable, html } from "./dom.js";

const BETTER_LISTED = 3;

export class Review {
  #subject = null;
  #result = null;
  #failed = false;

  /**
   * Create the review. `changed(done)` is called after each response, `complain` with each error, and `offerRetry` with
   * the name of a better move that the user has clicked.
   */
  constructor(changed, complain, offerRetry) {
    Object.assign(this, { changed, complain, offerRetry });
  }

  get mistakes() {
    return this.#result?.mistakes ?? [];
  }

  get values() {
    return this.#result?.values ?? null;
  }

  /** The ply of the move that the review's summary leads with, if there is one. */
  get leadPly() {
    return this.#result?.leadPly;
  }

  /** Restart the review if the game has changed, and poll the server until the review is done. */
  async follow(view) {
    const subject = view.settings.review ? JSON.stringify([view.id, view.record]) : null;
    if (subject === this.#subject) return;
    this.#subject = subject;
    this.#result = null;
    this.#failed = false;
    try {
      while (subject && subject === this.#subject && !this.#result?.done) {
        const result = await ask(`tables/${view.id}/review`, {});
        if (subject !== this.#subject) return;
        this.#result = result;
        this.changed(result.done);
      }
    } catch (refusal) {
      if (subject !== this.#subject) return;
      this.#subject = null; // The next view then asks again.
      this.#failed = !refusal.isPassing;
      this.changed(false);
      this.complain(refusal);
    }
  }

  /** Return the mistake that was made in the position that is shown, or undefined. */
  mistakeIn(view) {
    return this.mistakes.find((each) => each.ply === view.ply + 1);
  }

  /** Return the ply before the next mistake (`direction` 1) or the previous one (-1), or undefined if none. */
  nearest(ply, direction) {
    const plies = this.mistakes.map((mistake) => mistake.ply - 1);
    return direction > 0 ? plies.find((each) => each > ply) : plies.findLast((each) => each < ply);
  }

  #scope() {
    const { total, solved, agent } = this.#result;
    if (solved === total) return "The solver judged every move.";
    if (!solved) return `${agent} judged every move, because the solver would take too long. Its marks are only estimates.`;
    return `The solver judged the last ${counted(solved, "move")}, and ${agent} the ${total - solved} before them. ` +
      `${agent}'s marks are hollow, because they are only estimates.`;
  }

  #shares(view) {
    const share = ([best, all], seat) => `${view.seatNames[seat]} ${all ? `${best}\u00a0of\u00a0${all}` : "had no choice"}`;
    return `Best moves: ${this.#result.bestMoves.map(share).join(", ")}.`;
  }

  #percentages(view) {
    if (!this.mistakes.some(({ cost }) => cost.includes("%"))) return "";
    return `In a chance of winning, a draw counts as ${view.seatNames.length === 2 ? "half" : "an equal share of"} a win.`;
  }

  #tally(view) {
    if (!this.mistakes.length) return "No mistake was found.";
    const counts = view.seatNames.map((name, seat) => `${name} ${this.mistakes.filter((each) => each.seat === seat).length}`);
    return `Mistakes: ${counts.join(", ")}.`;
  }

  #describe(view, mistake) {
    const { lead, leadPly, agent } = this.#result;
    const number = this.mistakes.indexOf(mistake) + 1;
    const judge = mistake.judge === "agent" ? `by ${agent}'s estimate` : "by the solver";
    const isLead = mistake.ply === leadPly;
    const choice = (move, index) => [
      index ? " or " : "",
      html("button", { class: "link", title: "Retry with this move", onclick: () => this.offerRetry(move) }, mistake.betterLabels[index]),
    ];
    return [
      html("p", {},
        html("b", {}, isLead ? `${lead} ` : ""),
        html("b", { class: "played" }, `${isLead ? "" : `${mistake.ply}. `}${view.seatNames[mistake.seat]}'s ${mistake.label}`),
        ` ${mistake.cost}, ${judge}. `,
        html("b", { class: "better" }, "Better: ", ...mistake.better.slice(0, BETTER_LISTED).flatMap(choice), ".")),
      html("p", { class: "small line" }, `Mistake ${number} of ${this.mistakes.length}. Best line: ${mistake.line.join(" ")}`),
    ];
  }

  #verdict(view, mistake) {
    const result = this.#result;
    if (mistake) return this.#describe(view, mistake);
    if (!result?.done) {
      const isWaitingForSolver = result?.judged === result?.total;
      const bar = html("progress", { "aria-label": "Review", max: result?.total, value: isWaitingForSolver ? null : result.judged });
      const stage = isWaitingForSolver ? "The solver is checking the earlier moves…" : `Judged ${result.judged} of ${result.total} moves…`;
      return [html("p", {}, result ? stage : "Reviewing…"), bar];
    }
    if (!result.total) return [html("p", {}, "There is no move to review yet.")];
    return [html("p", {}, html("b", {}, result.lead)), html("p", { class: "small" }, `${this.#tally(view)} ${this.#shares(view)}`)];
  }

  /** Draw the review, and point out the played and the better move on the board. */
  draw(view, board) {
    const isOn = view.settings.review && !this.#failed;
    const summary = this.#result?.done && this.#result.total ? [this.#result.lead, `${this.#tally(view)} ${this.#shares(view)}`, this.#scope(), this.#percentages(view)] : [];
    const mistake = this.mistakeIn(view);
    byId("verdict").hidden = !isOn;
    byId("verdict").replaceChildren(...(isOn ? this.#verdict(view, mistake) : []));
    byId("review-summary").hidden = !summary.length;
    byId("review-summary").replaceChildren(...summary.map((text) => html("p", { class: "small" }, text)));
    enable("previous-mistake", this.nearest(view.ply, -1) !== undefined);
    enable("next-mistake", this.nearest(view.ply, 1) !== undefined);
    if (mistake) board.marks.replaceChildren(...board.pointOut(mistake.move, "played"), ...board.pointOut(mistake.better[0], "better"));
  }
}
