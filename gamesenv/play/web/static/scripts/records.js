// The dialog that opens a pasted or uploaded record. The server detects which game the record belongs to.

import { ask, byId, counted, html, listPlayers, openDialog } from "./dom.js";
import { FIRST_OPPONENT } from "./setup.js";

const TYPING_PAUSE_MS = 300;

function entryTitle(entry) {
  if (entry.error) return `Line ${entry.line}: cannot be read`;
  const players = entry.names.some(Boolean) ? `${entry.names.map((name) => name || "?").join(" against ")}, ` : "";
  return `${players}${counted(entry.plies, "move")}, ${entry.status}`;
}

/** Return a sentence that lists the lines that belong to no record, such as titles. */
function skippedRemark({ skipped, skippedCount }) {
  if (!skippedCount) return "";
  const named = skipped.map(({ line, kind, text }) => `line ${line} (${kind} “${text}”)`);
  const more = skippedCount > skipped.length ? ` and ${skippedCount - skipped.length} more` : "";
  return `Skipped ${named.join(", ")}${more}.`;
}

function showFound(found, current) {
  const option = (value, text) => html("option", { value }, text);
  const bad = found.entries.filter((entry) => entry.error).length;
  byId("record-game").replaceChildren(option(found.game, found.title), ...found.alternatives.map((name) => option(name, name)));
  byId("record-entry").replaceChildren(...found.entries.map((entry, index) => option(index, entryTitle(entry))));
  byId("record-entry").value = found.entries.findIndex((entry) => !entry.error);
  byId("record-side").replaceChildren(
    option("", "Only review it"),
    ...found.seatNames.map((name, seat) => option(seat, `Play on as ${name}`)),
  );
  byId("record-remark").textContent = [
    found.alternatives.length ? "These moves fit several games." : "",
    bad ? `${counted(bad, "record")} of the list cannot be read.` : "",
    skippedRemark(found),
    found.hasMore ? `Only the first ${found.entries.length} records are listed.` : "",
  ].join(" ");
  for (const id of ["record-entry", "record-side"]) byId(id).onchange = () => showOpponents(found, current);
  showOpponents(found, current);
}

/** Fill the menu of opponents, and preselect the record's own opponent, or else that of the current game. */
function showOpponents(found, current) {
  const side = byId("record-side").value;
  const { names = [] } = found.entries[byId("record-entry").value];
  const named = found.players.filter(({ id, label }) => names.some((name, seat) => seat !== Number(side) && [id, label].includes(name)));
  const seated = current.seats.filter((seat) => seat.id !== "person");
  listPlayers(byId("record-opponent"), found.players, [...[...named, ...seated].map((player) => player.id), FIRST_OPPONENT, "random"]);
  byId("record-opponent-field").hidden = side === "";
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
  return {
    game: found.game,
    options: found.options,
    record: entry.record,
    names: entry.names,
    seats: found.seatNames.map((_, seat) => (side === "" || seat === Number(side) ? "person" : byId("record-opponent").value)),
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
      if (found) showFound(found, current);
      const errors = [message, ...(found?.entries.map((entry) => entry.error) ?? [])];
      if (errors.some((each) => each?.includes("under Column"))) byId("record-column-field").hidden = false;
    };
    mine.then((found) => show(found, ""), (refusal) => show(null, refusal.message));
    return mine;
  }

  function readSoon() {
    reading = null;
    clearTimeout(timer);
    timer = setTimeout(read, TYPING_PAUSE_MS);
  }

  dialog.querySelector("form").reset();
  dialog.removeAttribute("aria-busy");
  byId("record-found").hidden = true;
  byId("record-column-field").hidden = true;
  byId("record-text").value = text;
  byId("record-text").oninput = () => {
    byId("record-file").value = "";
    readSoon();
  };
  byId("record-column").oninput = readSoon;
  byId("record-file").onchange = read;
  byId("record-game").onchange = () => {
    preferred = { game: byId("record-game").value };
    read();
  };
  openDialog(dialog, async () => start(description(await (reading ?? read()))));
  byId("record-text").select();
}
