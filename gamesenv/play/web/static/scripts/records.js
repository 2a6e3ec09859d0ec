// The dialog that opens a pasted or uploaded record. The server detects which game the record belongs to.

import { ask, byId, counted, html, listPlayers, openDialog, versus } from "./dom.js";
import { FIRST_OPPONENT } from "./setup.js";

const TYPING_PAUSE_MS = 300;

function entryTitle(entry) {
  if (entry.error) return `Line ${entry.line}: cannot be read`;
  const players = entry.names.some(Boolean) ? `${versus(entry.names.map((name) => name || "Unnamed"))}: ` : "";
  return `${players}${counted(entry.plies, "move")}, ${entry.status}`;
}

/** Return a sentence that lists the lines that belong to no record, such as titles. */
function skippedRemark({ skipped, skippedCount }) {
  if (!skippedCount) return "";
  const named = skipped.map(({ line, kind, text }) => `line ${line} (${kind} “${text}”)`);
  const more = skippedCount > skipped.length ? ` and ${skippedCount - skipped.length} more` : "";
  return `Skipped ${named.join(", ")}${more}.`;
}

const option = (value, text) => html("option", { value }, text);

/** Replace a menu's options, and keep its choice if that is still one of them. */
function refill(select, options) {
  const chosen = select.value;
  select.replaceChildren(...options);
  if (options.some((each) => each.value === chosen)) select.value = chosen;
}

function showFound(found, defaults) {
  const bad = found.entries.filter((entry) => entry.error).length;
  byId("record-game").replaceChildren(option(found.game, found.title), ...found.alternatives.map((name) => option(name, name)));
  refill(byId("record-entry"), found.entries.map((entry, index) => option(index, entryTitle(entry))));
  if (found.entries[byId("record-entry").value].error) byId("record-entry").value = found.entries.findIndex((entry) => !entry.error);
  refill(byId("record-side"), [option("", "Only review it"), ...found.seatNames.map((name, seat) => option(seat, `Play on as ${name}`))]);
  byId("record-remark").textContent = [
    found.alternatives.length ? "These moves fit several games, so check the one under Game." : "",
    bad ? `${counted(bad, "record")} in the list cannot be read.` : "",
    skippedRemark(found),
    found.hasMore ? `Only the first ${found.entries.length} records are listed.` : "",
  ].join(" ");
  for (const id of ["record-entry", "record-side"]) byId(id).onchange = () => showOpponents(found, defaults);
  showOpponents(found, defaults);
}

/**
 * Show a menu for each seat but the person's. It preselects the user's own choice, or else the agent that the record
 * names for that seat, or else another agent of the record, or else the opponent on the board. For a review there is
 * one menu, for the opponent of a retry.
 */
function showOpponents(found, { picked, onBoard }) {
  const side = byId("record-side").value;
  const { names = [] } = found.entries[byId("record-entry").value];
  const agents = found.players.filter(({ id }) => id !== "person");
  const named = names.map((name) => agents.find(({ id, label }) => [id, label].includes(name))?.id);
  const menu = (label, seat, players) => {
    const select = html("select", { "data-seat": seat, onchange: () => (picked[seat] = select.value) });
    listPlayers(select, players, [picked[seat], named[seat], ...named, ...onBoard, FIRST_OPPONENT, "random"]);
    return html("label", { class: "field" }, label, select);
  };
  const rivals = [...found.seatNames.entries()].filter(([seat]) => seat !== Number(side));
  const needsStandIn = found.seatNames.filter((_, seat) => !named[seat]).length > 1;
  const forReview = needsStandIn ? [menu("Opponent if you retry a move", "retry", agents)] : [];
  const forPlay = rivals.map(([seat, name]) => menu(`${name} is played by`, seat, found.players));
  byId("record-opponents").replaceChildren(...(side === "" ? forReview : forPlay));
}

async function readRecords(query, content) {
  const found = await ask(`records?${query}`, content);
  const { players } = await ask("players", { game: found.game, options: found.options });
  return { ...found, players };
}

function description(found) {
  const entry = found.entries[byId("record-entry").value];
  if (entry.error) throw new Error(`Line ${entry.line}: ${entry.error}`);
  const side = byId("record-side").value;
  const opponent = (seat) => byId("record-opponents").querySelector(`[data-seat="${seat}"]`)?.value;
  const seats = found.seatNames.map((_, seat) => opponent(seat) ?? "person");
  return {
    game: found.game,
    options: found.options,
    record: entry.record,
    names: entry.names.map((name, seat) => (side !== "" && seats[seat] === "person" ? "" : name)),
    seats,
    stand_in: opponent("retry") ?? "",
    review: side === "",
  };
}

/**
 * Open the dialog with `text` filled in. `current` is the view of the game on the board, which is not changed. `start`
 * is called with the description of the new game.
 */
export function askForRecord(current, text, start) {
  const dialog = byId("record");
  const error = dialog.querySelector(".error");
  const defaults = { picked: {}, onBoard: current.seats.map((seat) => seat.id).filter((id) => id !== "person") };
  let preferred = { game: current.game, options: current.options };
  let reading = null;
  let timer;

  function read() {
    clearTimeout(timer);
    const content = byId("record-file").files[0] ?? new Blob([byId("record-text").value]);
    const query = new URLSearchParams({ prefer: JSON.stringify(preferred), column: byId("record-column").value.trim() });
    const mine = readRecords(query, content);
    reading = mine;
    dialog.setAttribute("aria-busy", true);
    const show = (found, message) => {
      if (mine !== reading) return;
      dialog.removeAttribute("aria-busy");
      error.textContent = message;
      byId("record-found").hidden = !found;
      if (found) showFound(found, defaults);
      const errors = [message, ...(found?.entries.map((entry) => entry.error) ?? [])];
      if (errors.some((each) => each?.includes("under Column"))) byId("record-column-field").hidden = false;
    };
    mine.then((found) => show(found, ""), (refusal) => {
      show(null, refusal.message);
      if (mine === reading) reading = null; // Open then reads it again, in case the request was lost.
    });
    return mine;
  }

  function readSoon() {
    reading = null;
    clearTimeout(timer);
    timer = setTimeout(read, TYPING_PAUSE_MS);
  }

  dialog.querySelector("form").reset();
  for (const id of ["record-entry", "record-side"]) byId(id).replaceChildren();
  dialog.removeAttribute("aria-busy");
  byId("record-found").hidden = true;
  byId("record-column-field").hidden = true;
  byId("record-text").value = text;
  byId("record-text").oninput = () => {
    byId("record-file").value = "";
    readSoon();
  };
  byId("record-column").oninput = readSoon;
  byId("record-file").onchange = () => {
    byId("record-entry").replaceChildren();
    read();
  };
  byId("record-game").onchange = () => {
    preferred = { game: byId("record-game").value };
    read();
  };
  openDialog(dialog, async () => start(description(await (reading ?? read()))));
  byId("record-text").select();
}
