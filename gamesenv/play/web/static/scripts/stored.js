// The dialog that lists the games stored on the server, and lets the user open or delete them.

import { ask, byId, counted, dated, html, versus } from "./dom.js";

const title = ({ game, players }) => `${game}: ${versus(players)}`;
const details = ({ plies, status, result, time }) => `${counted(plies, "move")}. ${result || status}. ${dated(time)}`;

/** Split a text into its words and numbers. "MCTS 5,000" gives "mcts" and "5000". */
const termsOf = (text) => text.normalize("NFKC").toLowerCase().replace(/(\d),(\d{3})/g, "$1$2").match(/\d+|[\p{L}\p{M}]+|\p{So}/gu) ?? [];
const isNumber = (term) => /^\d/.test(term);

/** Return whether a typed term fits a term of a game. Scripts such as Japanese put no spaces between their words. */
function fits(typed, term = "") {
  if (isNumber(typed)) return isNumber(term) && Number(typed) === Number(term);
  return /^[a-z]/.test(typed) ? term.startsWith(typed) : term.includes(typed);
}

/** Return the terms of each phrase by which a game can be found. */
function phrasesOf({ game, players, plies, status, result, time }) {
  const monthFirst = new Date(1000 * time).toLocaleString("en-US", { month: "long", day: "numeric" });
  const dayFirst = new Date(1000 * time).toLocaleString("en-GB", { dateStyle: "long" });
  return [game, ...players, "against", `${plies} moves`, status, result, dated(time), monthFirst, dayFirst].map(termsOf);
}

const contains = (phrases, typed) =>
  phrases.some((terms) => terms.some((_, start) => typed.every((each, index) => fits(each, terms[start + index]))));

/**
 * Return the games that contain every term of `query`. A number stays with the word beside it if any game has that word
 * beside a number, so that "level 2" does not find level 1 in a game of 2 moves.
 */
function search(games, query) {
  const typed = termsOf(query);
  const phrases = new Map(games.map((game) => [game, phrasesOf(game)]));
  const all = [...phrases.values()].flat();
  const isLike = (each, term = "") => (isNumber(each) ? isNumber(term) : fits(each, term));
  const belongTogether = ([first, second]) =>
    isNumber(first) !== isNumber(second) && all.some((terms) => terms.some((term, at) => isLike(first, term) && isLike(second, terms[at + 1])));
  const wanted = [];
  for (let at = 0; at < typed.length; at += wanted.at(-1).length) {
    const pair = typed.slice(at, at + 2);
    wanted.push(pair.length === 2 && belongTogether(pair) ? pair : [typed[at]]);
  }
  return games.filter((game) => wanted.every((part) => contains(phrases.get(game), part)));
}

/** Open the dialog. `open` is called with the chosen game's id, and `leave` when the current game is deleted. */
export async function askForStoredGame(table, { open, leave }) {
  const dialog = byId("stored");
  const error = dialog.querySelector(".error");
  let games = await ask("tables");

  async function remove(game) {
    if (!confirm(`Delete this game permanently?\n${title(game)}\n${details(game)}`)) return;
    await ask(`tables/${game.id}/delete`, {});
    if (game.id === table.view?.id) await leave();
    games = await ask("tables");
    draw();
  }

  function item(game) {
    const choose = () => {
      dialog.close();
      open(game.id);
    };
    const onDelete = () => remove(game).catch((refusal) => (error.textContent = refusal.message));
    return html("li", {},
      html("button", { class: "open", "aria-current": game.id === table.view?.id, onclick: choose },
        html("b", {}, title(game)), html("span", { class: "small" }, details(game))),
      html("button", { "aria-label": `Delete ${title(game)}`, onclick: onDelete }, "Delete"));
  }

  function draw() {
    const query = byId("stored-search").value.trim();
    const found = query ? search(games, query) : games;
    byId("stored-list").replaceChildren(...found.map(item));
    byId("stored-count").textContent = `${found.length < games.length ? `${found.length} of ` : ""}${counted(games.length, "game")}`;
  }

  error.textContent = "";
  byId("stored-search").value = "";
  byId("stored-search").oninput = draw;
  dialog.querySelector(".cancel").onclick = () => dialog.close();
  draw();
  dialog.showModal();
}
