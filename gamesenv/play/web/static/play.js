// The play page. It holds the server's latest view of one game, and asks for the next.

import { showAnalysis } from "./analysis.js";
import { Board } from "./board.js";
import { ask, byId, html, listPlayers } from "./dom.js";
import { USUAL_OPPONENTS, askForGame, askForRecord } from "./setup.js";

const FIRST_GAME = "Reversi-8x8";
const MOVE_LINE_PX = 32;
const PAUSE_MS = { reply: 380, watching: 650 }; // Long enough to see the discs turn.

let view = null;
let [way, paused, analysis] = [0, false, null];
let epoch = 0; // Goes up with each request for a view, so that an answer that was overtaken is dropped.

const board = new Board(byId("board"), play, tell);
const isLatest = () => view.ply === view.moves.length;
const memory = () => byId("memory").checked;
const described = () => ({ game: view.game, options: view.options, seats: view.seats.map((seat) => seat.id) });

function tell(text, refused = false) {
  byId("note").textContent = text;
  byId("note").classList.toggle("refused", refused);
}

const complain = (refusal) => tell(refusal.message, true);

async function load(path, body, animated = true) {
  const mine = ++epoch;
  const answer = await ask(path, body);
  if (mine === epoch) show(answer, animated);
}

/** A server that was restarted has forgotten the game: then the record that this tab keeps brings it back. */
const update = (path, body, animated) =>
  load(path, body, animated).catch((refusal) => {
    if (refusal.status === 404) return start(JSON.parse(sessionStorage.getItem("game"))).catch(complain);
    if (view.agentToMove) paused = true;
    draw(false);
    return complain(refusal);
  });

const act = (what, more) => update(`tables/${view.id}/${what}`, { plies: view.moves.length, memory: memory(), ...more });
const goTo = (ply, animated = true) => update(`tables/${view.id}?ply=${ply}&memory=${memory()}`, undefined, animated);

function play(move) {
  if (!isLatest()) return tell("This is an earlier position. Go to the latest one to play.", true);
  return act("move", { move });
}

async function start(description) {
  const opened = await ask("tables", { ...description, replaces: view?.id, memory: memory() });
  await listAnalysts(opened);
  [way, paused, epoch] = [0, false, epoch + 1];
  show(opened, false);
}

async function listAnalysts({ game, options, seats }) {
  const players = (await ask("players", { game, options })).players.filter((player) => player.id !== "person");
  const trained = seats.map((seat) => seat.id).filter((id) => /^(run:|pretrained)/.test(id));
  listPlayers(byId("analyst"), players, [...trained, ...USUAL_OPPONENTS]);
}

function show(next, animated) {
  [view, analysis] = [next, null];
  const offered = view.board.targets.filter((target) => !target.refusal).map((target) => target.way);
  if (offered.length && !offered.includes(way)) way = offered[0];
  history.replaceState(null, "", `#${view.id}`);
  sessionStorage.setItem("game", JSON.stringify({ ...described(), record: view.record }));
  draw(animated);
  analyse();
  if (view.agentToMove && isLatest() && !paused) {
    const [mine, watching] = [epoch, view.seats.every((seat) => seat.id !== "person")];
    setTimeout(() => mine === epoch && !paused && act("think"), watching ? PAUSE_MS.watching : PAUSE_MS.reply);
  }
}

async function analyse() {
  byId("analysis").hidden = !byId("analyse").checked;
  if (!byId("analyse").checked) return board.overlay.replaceChildren();
  byId("analysis").setAttribute("aria-busy", true);
  const [about, analyst] = [view, byId("analyst").value];
  const answer = await ask(`tables/${view.id}/analysis`, { ply: view.ply, analyst }).catch(complain);
  if (answer && about === view && analyst === byId("analyst").value && byId("analyse").checked) {
    byId("analysis").removeAttribute("aria-busy");
    showAnalysis(view, (analysis = answer), board.overlay, way, goTo);
  }
}

function headline() {
  const name = view.seatNames[view.mover];
  if (view.done) return view.status;
  if (!isLatest()) return `${view.ply ? `After move ${view.ply}` : "At the start"}: ${view.status}`;
  if (view.agentToMove) return paused ? `Paused: ${view.status}` : `${name} is thinking…`;
  return view.seats.filter((seat) => seat.id === "person").length === 1 ? `Your move, as ${name}` : view.status;
}

function drawSeats() {
  const standing = (seat) => {
    if (view.done) return ["lost", "drew", "won"][1 + Math.sign(view.returns[seat])];
    return seat === view.mover ? "to move" : "";
  };
  const line = ({ label }, seat) =>
    html("li", { class: /to move|won/.test(standing(seat)) ? "moving" : "" },
      html("b", {}, view.seatNames[seat]), html("span", {}, label), html("i", {}, standing(seat)));
  byId("seats").replaceChildren(...view.seats.map(line));
}

function drawMoves() {
  const [list, hadFocus] = [byId("moves"), byId("moves").contains(document.activeElement)];
  const item = ({ seat, move }, index) => {
    const here = index + 1 === view.ply;
    const attributes = { "aria-current": here, tabindex: here ? 0 : -1, title: view.seatNames[seat], onclick: () => goTo(index + 1) };
    return html("li", {}, html("button", attributes, html("small", {}, `${index + 1}.`), move));
  };
  list.replaceChildren(...view.moves.map(item));
  const current = list.querySelector('[aria-current="true"]');
  list.scrollTop = (current?.offsetTop ?? 0) - 2 * MOVE_LINE_PX;
  if (hadFocus) current?.focus({ preventScroll: true });
  byId("first").disabled = byId("back").disabled = view.ply === 0;
  byId("last").disabled = byId("forward").disabled = isLatest();
}

function drawWays() {
  if (byId("ways").textContent !== view.ways.join("")) {
    const choose = (index) => {
      way = index;
      draw(false);
    };
    byId("ways").replaceChildren(...view.ways.map((label, index) => html("button", { onclick: () => choose(index) }, label)));
  }
  byId("ways").hidden = !view.ways.length;
  [...byId("ways").children].forEach((button, index) => button.setAttribute("aria-pressed", index === way));
}

function draw(animated) {
  const thinking = isLatest() && view.agentToMove && !paused;
  const options = Object.entries(view.options).map(([name, value]) => `${name} ${value}`);
  board.show(view.board, { way, live: isLatest() && !view.agentToMove, animated });
  if (analysis && byId("analyse").checked) showAnalysis(view, analysis, board.overlay, way, goTo);
  byId("title").textContent = [view.game, ...options].join(", ");
  byId("status").textContent = headline();
  byId("news").textContent = view.news.join(" ");
  byId("banner").className = `banner ${view.done ? "over" : thinking ? "thinking" : ""} ${view.news.length > 1 ? "passed" : ""}`;
  byId("undo").disabled = !view.canUndo;
  byId("pause").hidden = !paused && view.seats.some((seat) => seat.id === "person");
  byId("pause").textContent = paused ? "Go on" : "Pause";
  byId("typing").hidden = !byId("pause").hidden;
  byId("memory-switch").hidden = !view.hasMemoryAid;
  drawSeats();
  drawMoves();
  drawWays();
}

const loadRecord = (record) => start({ ...described(), record });
const ACTIONS = {
  undo() {
    paused = view.seats.every((seat) => seat.id !== "person");
    act("undo");
  },
  pause() {
    paused = !paused;
    goTo(10 ** 6);
  },
  first: () => goTo(0),
  back: () => goTo(Math.max(view.ply - 1, 0)),
  forward: () => goTo(view.ply + 1),
  last: () => goTo(10 ** 6),
  copy: () => navigator.clipboard.writeText(view.record).then(() => tell("The record is copied."), () => askForRecord(view.record, loadRecord)),
  paste: () => askForRecord("", loadRecord),
};

for (const [id, action] of Object.entries(ACTIONS)) byId(id).onclick = () => view && action();
byId("new-game").onclick = () => askForGame(view, start).catch(complain);
byId("memory").onchange = () => goTo(view.ply, false);
byId("analyse").onchange = byId("analyst").onchange = () => view && analyse();
byId("typing").onsubmit = (event) => {
  event.preventDefault();
  if (view && byId("typed").value.trim()) play(byId("typed").value);
  byId("typed").value = "";
};
document.addEventListener("keydown", (event) => {
  const action = { ArrowLeft: ACTIONS.back, ArrowRight: ACTIONS.forward }[event.key];
  const busy = event.defaultPrevented || event.altKey || event.metaKey || event.target.closest("input, select, dialog");
  if (action && view && !busy) action();
});

async function begin() {
  const [key, kept] = [location.hash.match(/^#([\w-]+)$/)?.[1], JSON.parse(sessionStorage.getItem("game"))];
  const found = key && (await ask(`tables/${key}?memory=${memory()}`).catch(() => null));
  if (found) return listAnalysts(found).then(() => show(found, false));
  if (kept && (await start(kept).then(() => true, () => false))) return null;
  const { players } = await ask("players", { game: FIRST_GAME });
  return start({ game: FIRST_GAME, seats: ["person", USUAL_OPPONENTS.find((id) => players.some((p) => p.id === id))] });
}

begin().catch(complain);
