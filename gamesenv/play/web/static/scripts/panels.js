// The panels around the board: the banner, the seats, the list of moves and the buttons.

import { byId, enable, html } from "./dom.js";
import { isLatest, isWatched } from "./table.js";

const MOVE_LINE_PX = 32;

function headline(view) {
  const name = view.seatNames[view.mover];
  if (view.done) return view.status;
  if (!isLatest(view)) return `${view.ply ? `After move ${view.ply}` : "At the start"}: ${view.status}`;
  if (view.agentToMove) return view.settings.paused ? `Paused: ${view.status}` : `${name} is thinking…`;
  return view.seats.filter((seat) => seat.id === "person").length === 1 ? `Your move, as ${name}` : view.status;
}

function drawBanner(view) {
  const banner = byId("banner").classList;
  byId("status").textContent = headline(view);
  byId("news").textContent = view.ending || view.news.join(" ");
  banner.toggle("over", view.done);
  banner.toggle("thinking", isLatest(view) && view.agentToMove && !view.settings.paused);
  banner.toggle("passed", view.hasPass);
}

function drawSeats(view) {
  const standing = (seat) => {
    if (view.done) return ["lost", "drew", "won"][1 + view.verdicts[seat]];
    return seat === view.mover ? "to move" : "";
  };
  const who = ({ id, label }, name) => (name && name !== label && id !== "person" ? `${label}, for ${name}` : name || label);
  const line = (player, seat) =>
    html("li", { class: /to move|won/.test(standing(seat)) ? "moving" : "" },
      html("b", {}, view.seatNames[seat]), html("span", {}, who(player, view.names[seat])), html("i", {}, standing(seat)));
  byId("seats").replaceChildren(...view.seats.map(line));
}

/** Draw the list of moves. Clicking a mistake goes to the position before it, where the better move can be shown. */
export function drawMoves(view, mistakes, goTo) {
  const list = byId("moves");
  const hadFocus = list.contains(document.activeElement);
  const byPly = new Map(mistakes.map((mistake) => [mistake.ply, mistake]));
  const current = byPly.has(view.ply + 1) ? view.ply + 1 : view.ply;
  const item = ({ seat, label }, index) => {
    const mistake = byPly.get(index + 1);
    const attributes = {
      class: mistake ? `mistake by-${mistake.judge}` : null,
      "aria-current": index + 1 === current,
      "aria-label": `${index + 1}. ${view.seatNames[seat]}, ${label}${mistake ? `, a mistake by the ${mistake.judge}'s judgement` : ""}`,
      tabindex: index + 1 === Math.max(current, 1) ? 0 : -1,
      onclick: () => goTo(mistake ? index : index + 1),
    };
    return html("li", {}, html("button", attributes, html("small", {}, `${index + 1}.`), label));
  };
  list.replaceChildren(...view.moves.map(item));
  const focusable = list.querySelector('[tabindex="0"]');
  list.scrollTop = (focusable?.offsetTop ?? 0) - 2 * MOVE_LINE_PX;
  if (hadFocus) focusable?.focus({ preventScroll: true });
}

export function drawWays(view, way, choose) {
  const ways = byId("ways");
  if (ways.textContent !== view.ways.join("")) {
    ways.replaceChildren(...view.ways.map((label, index) => html("button", { onclick: () => choose(index) }, label)));
  }
  ways.hidden = !view.ways.length;
  [...ways.children].forEach((button, index) => button.setAttribute("aria-pressed", index === way));
}

function drawButtons(view) {
  const canPause = isWatched(view) || view.settings.paused;
  enable("undo", view.canUndo);
  enable("redo", view.canRedo);
  enable("hint", !view.done);
  enable("first", view.ply > 0);
  enable("back", view.ply > 0);
  enable("forward", !isLatest(view));
  enable("last", !isLatest(view));
  // The Retry, Hint and Pause buttons share one place, so only one of them is visible.
  const canRetry = view.settings.review && !isLatest(view);
  byId("retry").hidden = !canRetry;
  byId("retry").title = `Start a new game from this position, as ${view.seatNames[view.retrySide]}`;
  byId("hint").hidden = canRetry || canPause;
  byId("pause").hidden = canRetry || !canPause;
  byId("pause").textContent = view.settings.paused ? "Go on" : "Pause";
  byId("review").setAttribute("aria-pressed", view.settings.review);
  byId("next-level").hidden = !(view.nextLevel && view.done && !view.settings.review);
  byId("next-level").textContent = `You won. Play level ${view.nextLevel?.find((id) => id.startsWith("level:")).slice(6)}`;
}

export function drawPanels(view) {
  const options = Object.entries(view.options).map(([name, value]) => `${name.replaceAll("_", " ")} ${value}`);
  const examples = view.board.targets.filter((target) => !target.refusal).map((target) => target.label);
  byId("title").textContent = [view.game, ...options].join(", ");
  byId("rules").textContent = view.rules || "This game has no description of its rules.";
  byId("rules-text").textContent = byId("rules").textContent;
  byId("warning").textContent = view.warning ?? "";
  byId("typing").hidden = isWatched(view);
  byId("typed").placeholder = examples.length ? `Type a move, like ${examples[0]}` : "Type a move";
  byId("memory-switch").hidden = !view.hasMemoryAid;
  byId("memory").checked = view.settings.memory;
  byId("analyse").checked = view.settings.analysis;
  drawBanner(view);
  drawSeats(view);
  drawButtons(view);
}
