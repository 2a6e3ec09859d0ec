// The client for one game on the server. Requests are sent one at a time, so that all input is handled in order.

import { RETRY_MS, ask } from "./dom.js";

// The pauses before an agent moves are long enough to see the discs turn, or to read about a pass.
const PAUSE_MS = { reply: 380, watching: 650, afterPass: 1400 };

export const isWatched = (view) => view.seats.every((seat) => seat.id !== "person");
export const isLatest = (view) => view.ply === view.moves.length;

/** Return the fields that tell the server which moves the page knows of. */
const turnOf = (view) => ({ plies: view.moves.length, line: view.line });

export class Table {
  view = null;
  #queue = Promise.resolve();
  #wantedPly = null; // The ply that the user has navigated to, until the server has returned its view.
  #thinkingIn = null; // The id of the game in which an agent has been asked to move.
  #recovery = null; // The timer that reloads the view after a lost request.

  /** Create the client. `show(view, animated)` is called with each new view, and `complain` with each error. */
  constructor(show, complain) {
    Object.assign(this, { show, complain });
  }

  /** Queue `request`, a function that returns the next view or nothing, and show that view when it arrives. */
  #load(request, animated = true) {
    const loaded = this.#queue.then(request).then((view) => {
      if (!view) return;
      this.view = view;
      this.show(view, animated);
      this.#letAgentMove();
    });
    this.#queue = loaded.catch(() => (this.#wantedPly = null));
    return loaded;
  }

  open(id) {
    return this.#load(() => ask(`tables/${id}?resume=true`), false);
  }

  start({ review = false, ...description }) {
    const { memory = false, analysis = false } = this.view?.settings ?? {};
    return this.#load(() => ask("tables", { ...description, settings: { memory, analysis, review } }), false);
  }

  /** Start a new game from the position that is shown, and play `move` there if one is given. */
  retry(move = "") {
    const { id, ply } = this.view;
    return this.#load(() => ask(`tables/${id}/retry`, { ply, move }), false);
  }

  /**
   * Reload the view soon, after a request was lost. Whatever that request was for is in the view if the server got it,
   * and showing the view asks again for an agent's move, an analysis or a review.
   */
  recover() {
    clearTimeout(this.#recovery);
    this.#recovery = setTimeout(() => this.view && this.refresh(), RETRY_MS);
  }

  /** Reload the view, to show a move that an agent or another tab has made. */
  refresh() {
    const again = () => {
      const ply = isLatest(this.view) ? "" : `&ply=${this.view.ply}`;
      return ask(`tables/${this.view.id}?memory=${this.view.settings.memory}${ply}`);
    };
    return this.#load(again).catch(this.complain);
  }

  /** Send "move", "undo" or "redo", and resolve to true on success. A move is for the position now shown. */
  act(what, more = {}) {
    const shown = this.view;
    const turn = () => turnOf(what === "move" ? shown : this.view);
    return this.#load(() => ask(`tables/${shown.id}/${what}`, { ...turn(), memory: shown.settings.memory, ...more }))
      .then(() => true, (refusal) => void this.complain(refusal));
  }

  change(changes) {
    const changed = () => ask(`tables/${this.view.id}/settings`, { ...this.view.settings, ...changes });
    return this.#load(changed, false).catch((refusal) => {
      this.show(this.view, false); // Reset the switches to the settings that are actually in effect.
      this.complain(refusal);
    });
  }

  get ply() {
    return this.#wantedPly ?? this.view.ply;
  }

  goTo(ply) {
    this.#wantedPly = Math.max(0, Math.min(ply, this.view.moves.length));
    const look = async () => {
      const wanted = this.#wantedPly;
      if (wanted === null) return null; // An earlier request has gone there already.
      const view = await ask(`tables/${this.view.id}?ply=${wanted}&memory=${this.view.settings.memory}`);
      if (this.#wantedPly === wanted) this.#wantedPly = null;
      return view;
    };
    return this.#load(look).catch(this.complain);
  }

  #isAgentsTurn() {
    return this.view.agentToMove && isLatest(this.view) && !this.view.settings.paused;
  }

  async #letAgentMove() {
    const { id } = this.view;
    if (!this.#isAgentsTurn() || this.#thinkingIn === id) return;
    this.#thinkingIn = id;
    const pause = isWatched(this.view) ? PAUSE_MS.watching : PAUSE_MS.reply;
    await new Promise((done) => setTimeout(done, this.view.moves.at(-1)?.move === "pass" ? PAUSE_MS.afterPass : pause));
    try {
      if (this.view.id === id && this.#isAgentsTurn()) await ask(`tables/${id}/think`, turnOf(this.view));
    } catch (refusal) {
      if (this.view.id !== id) return;
      if (!refusal.isPassing) {
        this.view.settings.paused = true; // The "Go on" button then retries the request.
        this.show(this.view, false);
      }
      return this.complain(refusal);
    } finally {
      if (this.#thinkingIn === id) this.#thinkingIn = null;
    }
    if (this.view.id === id) this.refresh();
  }
}
