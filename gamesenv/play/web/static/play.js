// The play page: it connects the board, the panels and the dialogs to the game on the server.

import { Analysis } from "./analysis.js";
import { Board, outline } from "./board.js";
import { drawChart } from "./chart.js";
import { ask, byId, enable } from "./dom.js";
import { drawMoves, drawPanels, drawWays } from "./panels.js";
import { askForRecent } from "./recent.js";
import { askForRecord } from "./records.js";
import { Review } from "./review.js";
import { FIRST_OPPONENT, askForGame } from "./setup.js";
import { Table, isLatest, isWatched } from "./table.js";

const FIRST_GAME = "Reversi-6x6";
const WELCOME = "Choose a marked square to place your disc. Rules says how to play, and Hint suggests a move.";

const table = new Table(show, complain);
const board = new Board(byId("board"), { play: (move) => play({ move }), tell, offer });
const analysis = new Analysis(drawAdvice, complain);
const review = new Review(onReviewed, complain);
const goTo = (ply) => table.goTo(ply);

let way = 0;
let standing = ""; // What the note says while the pointer is on no move.
let hint = null;
let opensAtFirstMistake = false;
let shownPosition = null;

function tell(text, refused = false) {
  byId("note").textContent = text || standing;
  byId("note").classList.toggle("refused", refused);
}

function complain(refusal) {
  tell(refusal.message, true);
}

function offer(bar) {
  byId("confirm").hidden = !bar;
  byId("place").textContent = bar ? `Place ${bar.label}` : "";
  enable("place", !bar?.refusal);
}

async function play(choice) {
  if (!isLatest(table.view)) return tell("This is an earlier position. Go to the latest one to play.", true);
  const accepted = await table.act("move", choice);
  if (accepted && table.view.overtaken) tell("The game had moved on, so that move was not played.", true);
  return accepted;
}

/** What arrives after the position: the analysis, the review and a hint. */
function drawAdvice() {
  const { view } = table;
  analysis.draw(view, board.overlay, way);
  board.marks.replaceChildren(...view.board.targets.filter((t) => t.move === hint).map((t) => outline(t, "better")));
  review.draw(view, board.marks);
  drawMoves(view, review.mistakes, goTo);
  drawChart(view, analysis.values ?? review.values, review.mistakes, goTo);
}

function draw(animated) {
  const { view } = table;
  board.show(view.board, { way, live: isLatest(view) && !view.agentToMove, animated });
  drawWays(view, way, chooseWay);
  drawPanels(view);
  drawAdvice();
}

function chooseWay(index) {
  way = index;
  draw(false);
}

function show(view, animated) {
  const position = JSON.stringify([view.id, view.record, view.ply]);
  if (position !== shownPosition) {
    const offered = view.board.targets.filter((target) => !target.refusal).map((target) => target.way);
    if (!offered.includes(way)) way = offered[0] ?? 0;
    shownPosition = position;
    standing = "";
    hint = null;
    tell("");
    byId("copied").textContent = "";
  }
  history.replaceState(null, "", `#${view.id}`);
  analysis.follow(view);
  review.follow(view);
  draw(animated);
}

function onReviewed(done) {
  drawAdvice();
  if (!done || !opensAtFirstMistake) return;
  opensAtFirstMistake = false;
  if (review.mistakes.length) goTo(review.mistakes[0].ply - 1);
}

function start(description) {
  opensAtFirstMistake = Boolean(description.review);
  scrollTo(0, 0); // On a phone, the button that led here may be far below the board.
  return table.start(description);
}

function startReview(judge) {
  opensAtFirstMistake = Boolean(judge);
  table.change({ review: judge });
}

function stepToMistake(direction) {
  const ply = review.nearest(table.ply, direction);
  if (ply !== undefined) goTo(ply);
}

async function giveHint() {
  const position = shownPosition;
  const { move, label } = await ask(`tables/${table.view.id}/hint`, { plies: table.view.ply });
  if (position !== shownPosition) return;
  hint = move;
  standing = `Hint: ${label}, ringed in green.`;
  chooseWay(table.view.board.targets.find((target) => target.move === move)?.way ?? way);
  tell("");
}

function copyRecord() {
  const { view } = table;
  const copied = () => (byId("copied").textContent = "The record is copied.");
  navigator.clipboard.writeText(view.record).then(copied, () => askForRecord(view, view.record, start));
}

const ACTIONS = {
  async undo() {
    if (!table.view.canUndo) return;
    if (isWatched(table.view)) await table.change({ paused: true });
    table.act("undo");
  },
  redo: () => table.view.canRedo && table.act("redo"),
  hint: () => table.view.done || giveHint().catch(complain),
  async pause() {
    await table.change({ paused: !table.view.settings.paused });
    goTo(Infinity);
  },
  review: () => startReview(table.view.settings.review ? "" : "solver"),
  "ask-agent": () => startReview("agent"),
  "show-rules": () => byId("rules-dialog").showModal(),
  "previous-mistake": () => stepToMistake(-1),
  "next-mistake": () => stepToMistake(1),
  first: () => goTo(0),
  back: () => goTo(table.ply - 1),
  forward: () => goTo(table.ply + 1),
  last: () => goTo(Infinity),
  place: () => board.confirm(),
  turn: () => board.turn(),
  drop: () => board.cancel(),
  "next-level": () => start({ game: table.view.game, options: table.view.options, seats: table.view.nextLevel }).catch(complain),
  copy: copyRecord,
  paste: () => askForRecord(table.view, "", start),
};

for (const [id, action] of Object.entries(ACTIONS)) byId(id).onclick = () => table.view && action();
byId("new-game").onclick = () => askForGame(table.view, start).catch(complain);
byId("games").onclick = () => askForRecent(table.view, (id) => table.open(id).catch(complain)).catch(complain);
byId("memory").onchange = () => table.change({ memory: byId("memory").checked });
byId("analyse").onchange = () => table.change({ analysis: byId("analyse").checked });
byId("analyst").onchange = () => table.change({ analyst: byId("analyst").value });
byId("typing").onsubmit = (event) => {
  event.preventDefault();
  const label = byId("typed").value;
  if (!table.view || !label.trim()) return;
  byId("typed").value = "";
  play({ label });
};
document.addEventListener("keydown", (event) => {
  const action = { ArrowLeft: ACTIONS.back, ArrowRight: ACTIONS.forward }[event.key];
  const isTyping = event.target.closest("input:not([type=checkbox]), select, dialog");
  if (action && table.view && !(event.defaultPrevented || event.altKey || event.metaKey || isTyping)) action();
});
document.addEventListener("visibilitychange", () => !document.hidden && table.view && table.refresh());

const idInAddress = () => location.hash.match(/^#([\w-]+)$/)?.[1];
addEventListener("hashchange", () => idInAddress() && table.open(idInAddress()).catch(complain));

/** The game in the address, or else the latest, or else a gentle first one. */
async function begin() {
  const id = idInAddress() ?? (await ask("tables"))[0]?.id;
  const refusal = id && (await table.open(id).then(() => null, (error) => error));
  if (table.view) return;
  await start({ game: FIRST_GAME, seats: ["person", FIRST_OPPONENT] });
  standing = WELCOME;
  tell(refusal?.message ?? "", Boolean(refusal));
}

begin().catch(complain);
