// The play page: it connects the board, the panels and the dialogs to the game on the server.

import { Analysis } from "./analysis.js";
import { Board, isBar } from "./board.js";
import { drawChart } from "./chart.js";
import { ask, byId, enable } from "./dom.js";
import { drawMoves, drawPanels, drawWays } from "./panels.js";
import { askForStoredGame } from "./stored.js";
import { askForRecord } from "./records.js";
import { Review } from "./review.js";
import { FIRST_OPPONENT, askForGame } from "./setup.js";
import { Table, isLatest, isWatched } from "./table.js";

const FIRST_GAME = "Reversi-6x6";
const WELCOME = "Choose a marked square to place your disc. Rules says how to play, and Hint suggests a move.";

const table = new Table(show, complain);
const board = new Board(byId("board"), { play: (move) => play({ move }), tell, offer, onSelect: drawAdvice });
const analysis = new Analysis(drawAdvice, complain);
const review = new Review(onReviewed, complain);

let way = 0;
let standing = ""; // The text of the note while the pointer is not on a move.
let hint = null;
let opensAtLesson = false; // If true, a finished review jumps to the move that its summary leads with.
let shownPosition = null;

function tell(text, refused = false) {
  byId("note").textContent = text || standing;
  byId("note").classList.toggle("refused", refused);
}

function complain(refusal) {
  tell(refusal.message, true);
}

function goTo(ply) {
  opensAtLesson = false;
  return table.goTo(ply);
}

function offer(target) {
  byId("confirm").hidden = !target;
  byId("turn").hidden = !isBar(target);
  byId("place").textContent = target ? `${isBar(target) ? "Place" : "Play"} ${target.label}` : "";
  enable("place", !target?.refusal);
}

/** Return the reason why no move can be made on the board, or an empty string if one can. */
function whyClosed(view) {
  if (!isLatest(view)) return "This is an earlier position. Press » to go to the latest one, and play there.";
  if (view.done) return "The game is over. Undo a move, or start a new game.";
  return view.agentToMove ? `It is ${view.seatNames[view.mover]}'s turn.` : "";
}

async function play(choice) {
  if (!isLatest(table.view)) return tell(whyClosed(table.view), true);
  const accepted = await table.act("move", choice);
  if (accepted && table.view.overtaken) tell("The game had moved on, so that move was not played.", true);
  return accepted;
}

/** Draw the parts that arrive later than the position: the analysis, the review and a hint. */
function drawAdvice() {
  const { view } = table;
  analysis.draw(view, board, way);
  board.marks.replaceChildren(...board.pointOut(hint, "better"));
  review.draw(view, board);
  drawMoves(view, review.mistakes, goTo);
  drawChart(view, analysis.values ?? review.values, review.mistakes, goTo);
}

function draw(animated) {
  const { view } = table;
  board.show(view.board, { way, closed: whyClosed(view), animated });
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
    // When the game is over the banner shows the ending, so the note reports any pass just before it.
    standing = view.done && view.news.length > 1 && !view.settings.review ? view.news.join(" ") : "";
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
  if (done && opensAtLesson && review.leadPly) goTo(review.leadPly - 1);
}

function start(description) {
  opensAtLesson = Boolean(description.review);
  scrollTo(0, 0); // On a phone, the button that led here may be far below the board.
  return table.start(description);
}

function switchReview() {
  opensAtLesson = !table.view.settings.review;
  table.change({ review: opensAtLesson });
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
  review: switchReview,
  retry: () => table.retry().catch(complain),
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
byId("games").onclick = () => askForStoredGame(table, { open: (id) => table.open(id).catch(complain), leave: openAny }).catch(complain);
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

/**
 * Open the game `wanted`, or else the most recent game, or else start an easy first game. Do nothing more if the user
 * starts another game in the meantime.
 */
async function openAny(wanted) {
  const before = table.view;
  const id = wanted ?? (await ask("tables"))[0]?.id;
  if (table.view?.id !== before?.id) return;
  const refusal = id && (await table.open(id).then(() => null, (error) => error));
  if (table.view?.id !== before?.id) return;
  await start({ game: FIRST_GAME, seats: ["person", FIRST_OPPONENT] });
  standing = WELCOME;
  tell(refusal?.message ?? "", Boolean(refusal));
}

openAny(idInAddress()).catch(complain);
