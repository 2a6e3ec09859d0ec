// The dialog for a new game.

import { ask, byId, html, listPlayers, openDialog } from "./dom.js";
import { chosenOptions, showOptions } from "./options.js";

export const FIRST_OPPONENT = "level:1";
const LEVELS = "Level 1 suits a beginner, and level 8 is the strongest.";
const SMALL_GAME = "This game is small, so levels 7 and 8 play it perfectly.";

const chosenGame = () => ({ game: byId("game").value, options: chosenOptions(byId("options")) });
const chosenSeats = () => [...byId("seating").querySelectorAll("select")].map((select) => select.value);

/**
 * Open the dialog. `current` is the view of the game on the board, if any. `start` is called with the description of
 * the new game.
 */
export async function askForGame(current, start) {
  const games = await ask("games");
  // A stored or pasted game from OpenSpiel need not be in the server's list.
  if (current && !games.some((game) => game.name === current.game)) games.push({ name: current.game, options: [] });
  const dialog = byId("setup");
  const error = dialog.querySelector(".error");
  const picked = current?.seats.map((seat) => seat.id) ?? [];
  let seating;
  let listed; // The seats and players in the menus. Rebuilding those needlessly would close one that is open.

  async function listSeats() {
    const wanted = JSON.stringify(chosenGame());
    const { seatNames, players, rules, isSmall } = await ask("players", chosenGame());
    if (wanted !== JSON.stringify(chosenGame())) return;
    const field = (name, seat) => {
      const select = html("select", { onchange: () => (picked[seat] = select.value) });
      listPlayers(select, players, [picked[seat], seat ? FIRST_OPPONENT : "person"]);
      return html("label", { class: "field" }, seat ? name : `${name}, who moves first`, select);
    };
    if (listed !== JSON.stringify([seatNames, players])) byId("seating").replaceChildren(...seatNames.map(field));
    listed = JSON.stringify([seatNames, players]);
    byId("setup-rules").textContent = rules;
    byId("levels-help").textContent = isSmall ? `${LEVELS} ${SMALL_GAME}` : LEVELS;
  }

  function refresh() {
    error.textContent = "";
    dialog.setAttribute("aria-busy", true);
    const mine = listSeats();
    seating = mine;
    mine.catch((refusal) => mine === seating && (error.textContent = refusal.message))
      .finally(() => mine === seating && dialog.removeAttribute("aria-busy"));
  }

  function listOptions(chosen = {}) {
    showOptions(byId("options"), games.find((game) => game.name === byId("game").value).options, chosen);
    refresh();
  }

  byId("game").replaceChildren(...games.map((game) => html("option", {}, game.name)));
  byId("game").value = current?.game ?? games[0].name;
  byId("game").onchange = () => listOptions();
  byId("options").onchange = refresh;
  listOptions(current?.options);
  openDialog(dialog, () => seating.catch(listSeats).then(() => start({ ...chosenGame(), seats: chosenSeats() })));
}
