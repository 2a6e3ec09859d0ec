// The notebook widget's front end. board.py prepends the modules that it imports, and removes the import lines.

import { Board, isBar } from "../web/static/scripts/board.js";
import { html, svg } from "../web/static/scripts/dom.js";

const REPLY_PAUSE_MS = 400;
const BOARD_HELP = "Board. Arrow keys choose a move or a piece, and Enter plays or selects it. Escape cancels a selection.";

function render({ model, el }) {
  const view = () => model.get("view");
  const request = (action, more = {}) => model.send({ action, plies: view().ply, ...more });
  const button = (text, onclick) => html("button", { onclick }, text);
  const status = html("strong");
  const news = html("p");
  const note = html("p", { class: "note", "aria-live": "polite" });
  const ways = html("span");
  const place = button("", () => board.confirm());
  const turn = button("Turn", () => board.turn());
  const root = svg("svg", { class: "board", tabindex: 0, role: "application", "aria-label": BOARD_HELP });
  let way = 0;
  let timer;

  function offer(target) {
    place.hidden = !target;
    turn.hidden = !isBar(target);
    place.textContent = target ? `Play ${target.label}` : "";
  }

  const board = new Board(root, { play: (move) => request("move", { move }), tell: (text) => (note.textContent = text), offer });

  function draw(animated) {
    const { done, agentToMove, seatNames, mover, ending } = view();
    const closed = done ? "The game is over." : agentToMove ? `It is ${seatNames[mover]}'s turn.` : "";
    const wayButton = (label, index) => html("button", { "aria-pressed": index === way, onclick: () => chooseWay(index) }, label);
    board.show(view().board, { way, closed, animated });
    status.textContent = agentToMove ? `${seatNames[mover]} is thinking…` : view().status;
    news.textContent = [...view().news, ending].join(" ");
    note.textContent = view().error;
    ways.replaceChildren(...view().ways.map(wayButton));
  }

  function chooseWay(index) {
    way = index;
    draw(false);
  }

  function update() {
    const offered = view().board.targets.filter((target) => !target.refusal).map((target) => target.way);
    if (!offered.includes(way)) way = offered[0] ?? 0;
    draw(true);
    clearTimeout(timer);
    if (view().agentToMove && !view().error) timer = setTimeout(() => request("think"), REPLY_PAUSE_MS);
  }

  const controls = html("div", {}, button("Undo", () => request("undo")), button("New game", () => request("restart")), ways, place, turn);
  el.append(html("div", { class: "gamesenv", "data-lm-suppress-shortcuts": true }, html("div", { role: "status" }, status, news), root, note, controls));
  model.on("change:view", update);
  update();
  return () => {
    clearTimeout(timer);
    model.off("change:view", update);
  };
}

export default { render };
