// The dialogs: a new game, and a record.

import { ask, byId, html, listPlayers } from "./dom.js";

export const USUAL_OPPONENTS = ["pretrained", "mcts:5000"];

/** Shows a dialog until `submit` succeeds; what it throws is shown there. */
function open(dialog, submit) {
  const error = dialog.querySelector(".error");
  error.textContent = "";
  dialog.querySelector(".cancel").onclick = () => dialog.close();
  dialog.querySelector("form").onsubmit = (event) => {
    event.preventDefault();
    error.textContent = "";
    submit().then(() => dialog.close(), (refusal) => (error.textContent = refusal.message));
  };
  dialog.showModal();
}

function optionField({ name, help, value, choices, low, high }, chosen = value) {
  const control = choices
    ? html("select", { name }, ...choices.map((choice) => html("option", {}, choice)))
    : html("input", { name, type: "number", min: low, max: high, placeholder: "automatic", required: value === null ? null : "" });
  control.value = chosen ?? "";
  return html("label", { class: "field", title: help }, name[0].toUpperCase() + name.slice(1).replaceAll("_", " "), control);
}

function chosenGame() {
  const parsed = (text) => (text === "" ? null : Number.isNaN(Number(text)) ? text : Number(text));
  const controls = [...byId("options").querySelectorAll("[name]")];
  return { game: byId("game").value, options: Object.fromEntries(controls.map((c) => [c.name, parsed(c.value)])) };
}

const chosenSeats = () => [...byId("seating").querySelectorAll("select")].map((select) => select.value);

/** `current` is the game on the board, if any; `start` is given the new one's description. */
export async function askForGame(current, start) {
  const [games, dialog, picked] = [await ask("games"), byId("setup"), current?.seats.map((seat) => seat.id) ?? []];
  let seating;

  async function listSeats() {
    const wanted = JSON.stringify(chosenGame());
    const { seatNames, players } = await ask("players", chosenGame());
    if (wanted !== JSON.stringify(chosenGame())) return;
    const field = (name, seat) => {
      const select = html("select", { onchange: () => (picked[seat] = select.value) });
      listPlayers(select, players, [picked[seat], ...(seat ? USUAL_OPPONENTS : ["person"])]);
      return html("label", { class: "field" }, seat ? name : `${name}, who moves first`, select);
    };
    byId("seating").replaceChildren(...seatNames.map(field));
  }

  function refresh() {
    dialog.querySelector(".error").textContent = "";
    dialog.setAttribute("aria-busy", true);
    const mine = (seating = listSeats());
    mine.catch((refusal) => (dialog.querySelector(".error").textContent = refusal.message))
      .finally(() => mine === seating && dialog.removeAttribute("aria-busy"));
  }

  function listOptions(chosen = {}) {
    const { options } = games.find((game) => game.name === byId("game").value);
    byId("options").replaceChildren(...options.map((option) => optionField(option, chosen[option.name])));
    refresh();
  }

  byId("game").replaceChildren(...games.map((game) => html("option", {}, game.name)));
  byId("game").value = current?.game ?? games[0].name;
  byId("game").onchange = () => listOptions();
  byId("options").onchange = refresh;
  listOptions(current?.options);
  open(dialog, () => seating.then(() => start({ ...chosenGame(), seats: chosenSeats() })));
}

export function askForRecord(text, load) {
  byId("record-text").value = text;
  open(byId("record"), () => load(byId("record-text").value));
  byId("record-text").select();
}
