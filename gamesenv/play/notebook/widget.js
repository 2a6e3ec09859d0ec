// The notebook widget's front end. board.py prepends the modules that it imports, and removes the import lines.
// The kernel answers every request with a new view, so silence means that the kernel is busy or gone.

import { Board, isBar } from "../web/static/scripts/board.js";
import { html, svg } from "../web/static/scripts/dom.js";

const REPLY_PAUSE_MS = 400;
const PATIENCE_MS = 1500;
const LONG_THOUGHT_MS = 10000;
const BOARD_HELP = "Board. Arrow keys choose a move or a piece, and Enter plays or selects it. Escape cancels a selection.";
const IF_RESTARTED = "If the kernel has restarted, run this cell again.";
const NO_ANSWER = `If another cell is running, the game goes on when that cell ends. ${IF_RESTARTED}`;
const SLOW_OPPONENT = `Your opponent has not moved yet. Its first move may have to compile. ${IF_RESTARTED}`;

function render({ model, el }) {
  const view = () => model.get("view");
  const button = (text, onclick) => html("button", { onclick }, text);
  const sides = html("p", { class: "sides" });
  const status = html("strong");
  const news = html("p");
  const trouble = html("p", { class: "trouble", role: "alert" });
  const note = html("p", { class: "note", "aria-live": "polite" });
  const ways = html("span");
  const undo = button("Undo", () => request("undo"));
  const retry = button("Try again", () => request("think"));
  const place = button("", () => board.confirm());
  const turn = button("Turn", () => board.turn());
  const root = svg("svg", { class: "board", tabindex: 0, role: "application", "aria-label": BOARD_HELP });
  let way = 0;
  let waiting = false;
  let stalled = false;
  let timer;

  function after(milliseconds, action) {
    clearTimeout(timer);
    timer = setTimeout(action, milliseconds);
  }

  function request(action, more = {}) {
    waiting = true;
    after(PATIENCE_MS, () => {
      stalled = true;
      draw(false);
    });
    model.send({ action, plies: view().ply, ...more });
  }

  function offer(target) {
    place.hidden = !target;
    turn.hidden = !isBar(target);
    place.textContent = target ? `Play ${target.label}` : "";
  }

  const play = (move) => waiting || request("move", { move });
  const board = new Board(root, { play, tell: (text) => (note.textContent = text), offer });

  function headline() {
    const { agentToMove, failure, seatNames, mover } = view();
    if (stalled) return "The kernel is busy or has restarted";
    if (!agentToMove) return view().status;
    return failure ? `${seatNames[mover]} could not move` : `${seatNames[mover]} is thinking…`;
  }

  function draw(animated) {
    const { done, agentToMove, seatNames, mover, ending, failure } = view();
    const whose = agentToMove ? `It is ${seatNames[mover]}'s turn.` : "";
    const closed = done ? "The game is over." : stalled ? "The board is waiting for the kernel." : whose;
    const wayButton = (label, index) => html("button", { "aria-pressed": index === way, onclick: () => chooseWay(index) }, label);
    board.show(view().board, { way, closed, animated });
    sides.textContent = view().sides;
    status.textContent = headline();
    news.textContent = [...view().news, ending].join(" ");
    trouble.textContent = stalled ? NO_ANSWER : failure;
    note.textContent = view().error;
    undo.setAttribute("aria-disabled", !view().canUndo);
    retry.hidden = !(failure && agentToMove);
    ways.replaceChildren(...view().ways.map(wayButton));
  }

  function chooseWay(index) {
    way = index;
    draw(false);
  }

  function update() {
    const offered = view().board.targets.filter((target) => !target.refusal).map((target) => target.way);
    if (!offered.includes(way)) way = offered[0] ?? 0;
    waiting = stalled = false;
    clearTimeout(timer);
    draw(true);
    if (view().thinking) after(LONG_THOUGHT_MS, () => (trouble.textContent = SLOW_OPPONENT));
    else if (view().agentToMove && !view().failure) after(REPLY_PAUSE_MS, () => request("think"));
  }

  const controls = html("div", {}, undo, button("New game", () => request("restart")), retry, ways, place, turn);
  const top = html("div", { role: "status" }, status, news);
  el.append(html("div", { class: "gamesenv", "data-lm-suppress-shortcuts": true }, sides, top, root, trouble, note, controls));
  model.on("change:view", update);
  update();
  return () => {
    clearTimeout(timer);
    model.off("change:view", update);
  };
}

export default { render };
