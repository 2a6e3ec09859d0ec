// The dialog that lists the games stored on the server, and lets the user open or delete them.

import { ask, byId, counted, html } from "./dom.js";

const when = (seconds) => new Date(1000 * seconds).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });
const title = ({ game, players }) => `${game}: ${players.join(" against ")}`;
const details = ({ plies, status, time }) => `${counted(plies, "move")}. ${status}. ${when(time)}`;
const folded = (text) => text.normalize("NFKC").toLowerCase();

/** Open the dialog. `open` is called with the chosen game's id, and `leave` when the current game is deleted. */
export async function askForStoredGame(table, { open, leave }) {
  const dialog = byId("stored");
  const error = dialog.querySelector(".error");
  let games = await ask("tables");

  async function remove(game) {
    if (!confirm(`Delete this game for good?\n${title(game)}\n${details(game)}`)) return;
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
    const words = folded(byId("stored-search").value).split(/\s+/);
    const found = games.filter((game) => words.every((word) => folded(`${title(game)} ${details(game)}`).includes(word)));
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
