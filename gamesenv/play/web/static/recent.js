// The dialog that lists the games which the server keeps.

import { ask, byId, counted, html } from "./dom.js";

const when = (seconds) => new Date(1000 * seconds).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });

/** `open` is given the id of the game that is chosen. */
export async function askForRecent(current, open) {
  const item = ({ id, game, players, plies, status, time }) =>
    html("li", {}, html("button", { "aria-current": id === current?.id, onclick: () => open(id) },
      html("b", {}, `${game}: ${players.join(" against ")}`),
      html("span", { class: "small" }, `${counted(plies, "move")}. ${status}. ${when(time)}`)));
  byId("recent-list").replaceChildren(...(await ask("tables")).map(item));
  byId("recent").showModal();
}
