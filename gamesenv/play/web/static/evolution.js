// The evolution page: steps a population on the server, and draws it.

import { ask, byId, html, svg } from "./dom.js";
import { paint } from "./picture.js";

const [CHART_HEIGHT, AXIS, RUN_PAUSE_MS] = [150, 20, 120];

let [view, running] = [null, false];
let queue = Promise.resolve(); // Requests go one after another, so that every click counts and in its order.

function request(path, body) {
  queue = queue.then(() => ask(path(), body?.())).then(show).catch((refusal) => {
    setRunning(false);
    if (refusal.status === 404) return void begin();
    byId("error").textContent = refusal.message;
  });
  return queue;
}

const step = (unit) => request(() => `evolutions/${view.id}/step`, () => ({ unit }));

function begin() {
  setRunning(false);
  const chosen = { game: byId("game").value, recipe: byId("recipe").value, seed: Number(byId("seed").value) };
  return request(() => "evolutions", () => ({ ...chosen, replaces: view?.id }));
}

function setRunning(on) {
  running = on && Symbol();
  byId("run").textContent = on ? "Stop" : "Run";
}

async function run() {
  setRunning(!running);
  for (const mine = running; running && running === mine; ) {
    await step("generation");
    if (view.atLimit) setRunning(false);
    await new Promise((done) => setTimeout(done, RUN_PAUSE_MS));
  }
}

/** A column for each gene, over its count. `column` gives a gene's shapes from its left edge and width. */
function chart(root, column) {
  const width = root.clientWidth;
  const pitch = width / view.counts.length;
  root.setAttribute("viewBox", `0 ${-AXIS} ${width} ${CHART_HEIGHT + 2 * AXIS}`);
  root.replaceChildren(
    ...view.counts.flatMap((count, gene) => [
      ...column(gene, gene * pitch + 1, Math.max(pitch - 2, 0)),
      svg("text", { x: (gene + 0.5) * pitch, y: CHART_HEIGHT + AXIS / 2 + 2 }, pitch < 18 && gene % 2 ? "" : count),
    ]),
  );
}

function drawChampion() {
  const { heights, marks } = view.champion;
  const meaning = view.amounts ? "How many it takes at each count so far." : "How good it finds stopping on each count. ▲ marks where it stops.";
  byId("champion-title").textContent = view.generation ? meaning : `${meaning} Until a generation is over, this is individual 0.`;
  chart(byId("champion"), (gene, x, width) => {
    const height = heights[gene] * CHART_HEIGHT;
    return [
      svg("rect", { class: marks[gene] ? "allele-2" : "allele-1", x, width, y: CHART_HEIGHT - height, height, rx: 2 }),
      svg("text", { x: x + width / 2, y: CHART_HEIGHT - height - 9 }, marks[gene]),
    ];
  });
}

function drawShares() {
  byId("generation").max = view.generation;
  byId("shown").value = view.shown;
  if (document.activeElement !== byId("generation")) byId("generation").value = view.shown;
  byId("alleles").replaceChildren(...view.alleles.map((name, i) => html("li", {}, html("i", { class: `allele-${i}` }), name)));
  chart(byId("shares"), (gene, x, width) => {
    let y = CHART_HEIGHT;
    return view.shares[gene].map((share, allele) => {
      const title = svg("title", {}, `Count ${view.counts[gene]}. ${view.alleles[allele]}: ${Math.round(100 * share)}%`);
      y -= share * CHART_HEIGHT;
      return svg("rect", { class: `allele-${allele}`, x, width, y, height: share * CHART_HEIGHT }, title);
    });
  });
}

function drawIndividuals() {
  const playing = view.shown === view.generation;
  const allele = (gene) => (view.amounts ? gene - 1 : Math.min(Math.floor(gene * view.alleles.length), view.alleles.length - 1));
  const cell = (gene) => html("td", { class: `allele-${allele(gene)}` }, view.amounts ? gene : gene.toFixed(2).replace(/^0/, ""));
  const row = (index) =>
    html("tr", { class: playing && index === view.progress.rated ? "playing" : "" },
      html("th", { scope: "row" }, index), html("th", { class: "wins" }, view.wins[index]), ...view.genes[index].map(cell));
  const order = [...view.genes.keys()].sort((one, other) => (playing ? 0 : view.wins[other] - view.wins[one]));
  byId("individuals-title").textContent = `Individuals of generation ${view.shown}${playing ? "" : ", by wins"}`;
  byId("individuals").replaceChildren(
    html("thead", {}, html("tr", {}, ...["No.", "Wins", ...view.counts].map((name) => html("th", { scope: "col" }, name)))),
    html("tbody", {}, ...order.map(row)),
  );
}

function show(next) {
  view = next;
  const { progress, lastGame } = view;
  sessionStorage.setItem("evolution", view.id);
  byId("error").textContent = "";
  byId("progress").textContent =
    `Generation ${view.generation}: ${progress.played.toLocaleString("en")} of ${progress.games.toLocaleString("en")} games, ` +
    `${progress.rated} of ${view.genes.length} individuals`;
  byId("players").textContent = lastGame ? `${lastGame.players.join(". ")}. Moves: ${lastGame.moves.join(" ")}` : "None yet.";
  byId("board").toggleAttribute("hidden", !lastGame);
  if (lastGame) paint(byId("board"), lastGame.board);
  drawChampion();
  drawShares();
  drawIndividuals();
}

for (const button of document.querySelectorAll("[data-unit]")) {
  button.onclick = () => {
    setRunning(false);
    step(button.dataset.unit);
  };
}
addEventListener("resize", () => view && show(view));
byId("run").onclick = run;
byId("choices").onchange = begin;
byId("generation").oninput = () => {
  setRunning(false);
  request(() => `evolutions/${view.id}?generation=${byId("generation").value}`);
};

queue = ask("evolutions").then(async (games) => {
  const key = sessionStorage.getItem("evolution");
  const kept = key && (await ask(`evolutions/${key}`).catch(() => null));
  const chosen = kept || { game: "Stones-21", recipe: "gauntlet", seed: 0 };
  byId("game").replaceChildren(...games.map((name) => html("option", {}, name)));
  for (const id of ["game", "recipe", "seed"]) byId(id).value = chosen[id];
  show(kept || (await ask("evolutions", chosen)));
}).catch((refusal) => (byId("error").textContent = refusal.message));
