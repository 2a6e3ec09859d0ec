// The play page: it connects the board, the panels and the dialogs to the game on the server.

import { Analysis } from "./analysis.js";
import { Board, isBar } from "./board.js";
import { drawChart } from "./chart.js";
import { ask, byId, enable, idInAddress, ignoreStrayDoubleClicks, keepTrying } from "./dom.js";
import { drawMoves, drawPanels, drawWays } from "./panels.js";
import { askForStoredGame } from "./stored.js";
import { askForRecord } from "./records.js";
import { Review } from "./review.js";
import { FIRST_OPPONENT, askForGame } from "./setup.js";
import { Table, isLatest, isWatched } from "./table.js";

const FIRST_GAME = "Reversi-6x6";
const WELCOME = "Choose a marked square to place your disc. Rules explains the game, and Hint suggests a move.";
const SETTLING_MS = 700; // This is longer than the time between the two taps of a double tap.

const table = new Table(show, complain);
const board = new Board(byId("board"), { play: (move) => play({ move }), tell, offer, onSelect: drawAdvice, onClosedClick });
const analysis = new Analysis(drawAdvice, complain);
const review = new Review(onReviewed, complain, offerRetry);

let way = 0;
let standing = ""; // The text of the note while the pointer is not on a move.
let hint = null;
let opensAtLesson = false; // If true, a finished review jumps to the move that its summary leads with.
let shownPosition = null;
let sending = null; // The position and the move of the request that is under way.
let retryMove = null; // The move that the offer to retry would play.
let isRetrying = false;
let isCutOff = false; // True while the note says that a request was lost.
let settling;

function tell(text, refused = false) {
  byId("note").textContent = text || standing;
  byId("note").classList.toggle("refused", refused);
}

function complain(refusal) {
  tell(refusal.message, true);
  isCutOff = Boolean(refusal.isPassing);
  if (isCutOff) table.recover();
}

/** Make the buttons that come and go ignore the pointer briefly, so that a double tap cannot press a new one. */
function settle() {
  document.body.classList.add("settling");
  clearTimeout(settling);
  settling = setTimeout(() => document.body.classList.remove("settling"), SETTLING_MS);
}

function goTo(ply) {
  opensAtLesson = false;
  return table.goTo(ply);
}

function offer(target) {
  retryMove = null;
  byId("confirm").hidden = !target;
  byId("turn").hidden = !isBar(target);
  byId("place").textContent = target ? `${isBar(target) ? "Place" : "Play"} ${target.label}` : "";
  enable("place", !target?.refusal);
}

/** Offer to start a new game with `move`. The button says so if that means changing sides. */
function offerRetry(move) {
  const { view } = table;
  const label = view.board.targets.find((target) => target.move === move)?.label ?? move;
  const name = view.seatNames[view.mover];
  offer({ label });
  retryMove = move;
  byId("place").textContent = `Retry${view.retrySide === view.mover ? "" : ` as ${name}`} with ${label}`;
  tell(`This starts a new game in which you play ${name}.`);
  if (document.activeElement === document.body || byId("verdict").contains(document.activeElement)) byId("place").focus({ preventScroll: true });
}

/** Offer a retry if the user has clicked a move in an earlier position of a review. The better move comes first. */
function onClosedClick(find) {
  const { view } = table;
  if (!view.settings.review || isLatest(view)) return;
  const legal = view.board.targets.filter((target) => !target.refusal);
  const better = review.mistakeIn(view)?.better[0];
  const target = find(legal.filter(({ move }) => move === better)) ?? find(legal.filter((each) => each.way === way && !each.origin));
  if (target) offerRetry(target.move);
  else offer(null);
}

async function retry(move) {
  if (isRetrying) return;
  isRetrying = true;
  opensAtLesson = false;
  const { ply, retrySide, mover } = table.view;
  try {
    await table.retry(move);
    const { seats, seatNames } = table.view;
    const rivals = seats.filter((seat) => seat.id !== "person").map((seat) => seat.label);
    const sides = rivals.length ? ` You play ${seatNames[move ? mover : retrySide]} against ${[...new Set(rivals)].join(" and ")}.` : "";
    standing = `This is a new game from move ${ply + 1}.${sides} The old one is under Games.`;
    tell("");
  } catch (refusal) {
    complain(refusal);
  }
  isRetrying = false;
}

/** Return the reason why no move can be made on the board, or an empty string if one can. */
function whyClosed(view) {
  if (!isLatest(view) && view.settings.review) return "This is an earlier position. Press Retry to play on from here.";
  if (!isLatest(view)) return "This is an earlier position. Press » to return to the latest one.";
  if (view.done) return "The game is over. Undo a move, or start a new game.";
  return view.agentToMove ? `It is ${view.seatNames[view.mover]}'s turn.` : "";
}

async function play(choice) {
  if (!isLatest(table.view)) return tell(whyClosed(table.view), true);
  const request = JSON.stringify([shownPosition, choice]);
  if (request === sending) return; // It is the second half of a double click.
  sending = request;
  opensAtLesson = false;
  const accepted = await table.act("move", choice);
  sending = null;
  if (accepted && table.view.overtaken) tell("The position had changed, so that move was not played.", true);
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
    if (view.done || idInAddress() !== view.id) settle();
    shownPosition = position;
    // When the game is over the banner shows the ending, so the note reports any pass just before it.
    standing = view.done && view.hasPass && !view.settings.review ? view.news.join(" ") : "";
    hint = null;
    tell("");
    byId("copied").textContent = "";
  } else if (isCutOff) tell("");
  isCutOff = false;
  document.body.classList.remove("no-game");
  history.replaceState(null, "", `#${view.id}`);
  analysis.follow(view);
  review.follow(view);
  draw(animated);
}

function onReviewed(done) {
  drawAdvice();
  if (!done) return;
  if (opensAtLesson && review.leadPly) goTo(review.leadPly - 1);
  opensAtLesson = false;
}

function start(description) {
  opensAtLesson = Boolean(description.review);
  scrollTo(0, 0); // On a phone, the button that led here may be far below the board.
  return table.start(description);
}

function open(id) {
  opensAtLesson = false;
  return table.open(id);
}

function switchReview() {
  const { settings, done, isRecord } = table.view;
  opensAtLesson = !settings.review && (done || isRecord); // The board of a game that is being played stays as it is.
  table.change({ review: !settings.review });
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
    opensAtLesson = false;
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
  retry: () => retry(),
  "show-rules": () => byId("rules-dialog").showModal(),
  "previous-mistake": () => stepToMistake(-1),
  "next-mistake": () => stepToMistake(1),
  first: () => goTo(0),
  back: () => goTo(table.ply - 1),
  forward: () => goTo(table.ply + 1),
  last: () => goTo(Infinity),
  place: () => (retryMove ? retry(retryMove) : board.confirm()),
  turn: () => board.turn(),
  drop: () => board.cancel(),
  "next-level"() {
    const { game, options, nextLevel } = table.view;
    byId("next-level").hidden = true; // A second press would start a second game.
    start({ game, options, seats: nextLevel }).catch(complain);
  },
  copy: copyRecord,
  paste: () => askForRecord(table.view, "", start),
};

for (const [id, action] of Object.entries(ACTIONS)) byId(id).onclick = () => table.view && action();
byId("new-game").onclick = () => askForGame(table.view, start).catch(complain);
byId("games").onclick = () => askForStoredGame(table, { open: (id) => open(id).catch(complain), leave: openLatest }).catch(complain);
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

/** Open the game in the address. If it cannot be opened, say why, and keep the present game or show none. */
async function openAddress() {
  try {
    await open(idInAddress());
  } catch (refusal) {
    if (table.view) history.replaceState(null, "", `#${table.view.id}`);
    else if (!refusal.isPassing) {
      document.body.classList.add("no-game");
      byId("status").textContent = "This game cannot be opened";
      byId("news").textContent = "Choose another under Games, or start a new game.";
    }
    throw refusal;
  }
}

/**
 * Open the game that was viewed last, or else start an easy first game. Do nothing more if the user starts another game
 * in the meantime.
 */
async function openLatest() {
  const before = table.view;
  const id = (await ask("tables")).find((game) => game.isLastViewed)?.id;
  if (table.view?.id !== before?.id) return;
  const refusal = id && (await open(id).then(() => null, (error) => error));
  if (table.view?.id !== before?.id) return;
  if (refusal?.isPassing) throw refusal;
  await start({ game: FIRST_GAME, seats: ["person", FIRST_OPPONENT] });
  standing = WELCOME;
  tell(refusal?.message ?? "", Boolean(refusal));
}

addEventListener("hashchange", () => idInAddress() && openAddress().catch(complain));
ignoreStrayDoubleClicks();
keepTrying(async () => table.view || (idInAddress() ? openAddress() : openLatest()), complain);
