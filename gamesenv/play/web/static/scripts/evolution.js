// The evolution page: it steps a population on the server, which keeps every population that was started.

import { ask, byId, html } from "./dom.js";
import { drawEvolution } from "./evolution_charts.js";
import { chosenOptions, showOptions, typedValue } from "./options.js";

const RUN_PAUSE_MS = 120;
const FIRST = { game: "Stones-21", recipe: "default", seed: 0 };
const RECIPES = {
  default: "Hall of fame: each individual plays earlier champions, from random openings. They punish nearly every mistake, so it ends perfect.",
  league: "League: all play all, from the start. It mostly learns to win from there, and may stay wrong in positions that its games never reach.",
  gauntlet: "Gauntlet: each individual plays only random. It stalls: random does not punish every mistake, so a flawed rule can win all 100 games, and nothing is left to select for.",
};

let games = [];
let view = null;
let running = null;
let queue = Promise.resolve(); // Requests are sent one at a time, so that every click is handled in order.

function inTurn(task, errors = byId("error")) {
  queue = queue.then(async () => {
    await task();
    byId("refused").textContent = "";
    byId("error").textContent = view.warning ?? "";
  }).catch((refusal) => {
    setRunning(false);
    errors.textContent = refusal.message;
    if (view) showChoices(); // Reset the controls to the population that is actually running.
  });
  return queue;
}

function show(next) {
  view = next;
  byId("saved").textContent = "";
  drawEvolution(view);
}

function showChoices() {
  const focused = document.activeElement?.name;
  for (const id of ["game", "recipe", "seed"]) byId(id).value = view[id];
  showOptions(byId("options"), games.find((game) => game.name === view.game).options, view.options);
  byId("options").querySelector(`[name="${focused}"]`)?.focus();
  byId("recipe-help").textContent = RECIPES[view.recipe];
  byId("rules").textContent = view.rules;
  const seatOption = (name, seat) => html("option", { value: seat }, seat ? `As ${name}` : `As ${name}, who moves first`);
  byId("own-seat").replaceChildren(...view.seatNames.map(seatOption));
  byId("earlier").value = view.id;
}

async function listEarlier() {
  const recipe = (name) => byId("recipe").querySelector(`[value=${name}]`).textContent;
  const option = ({ id, title, asked, generation }) => {
    const stage = id === view.id ? "this one" : `generation ${generation}`;
    return html("option", { value: id }, `${title}, ${recipe(asked.recipe)}, seed ${asked.seed}: ${stage}`);
  };
  byId("earlier").replaceChildren(...(await ask("evolutions/all")).map(option));
}

async function switchTo(request) {
  show(await request);
  history.replaceState(null, "", `#${view.id}`);
  await listEarlier();
  showChoices();
}

function begin(chosen) {
  setRunning(false);
  inTurn(() => switchTo(ask("evolutions", chosen)), byId("refused"));
}

const step = (unit) => inTurn(async () => show(await ask(`evolutions/${view.id}/step`, { unit })));

function setRunning(on) {
  running = on ? Symbol() : null;
  byId("run").textContent = on ? "Stop" : "Run";
}

/** Start or stop running generations. The run stops when the champion becomes perfect, or at the generation limit. */
async function run() {
  setRunning(!running);
  const mine = running;
  while (mine && running === mine) {
    const wasPerfect = view?.rule.perfect;
    await step("generation");
    if (view.atLimit || (view.rule.perfect && !wasPerfect)) setRunning(false);
    await new Promise((done) => setTimeout(done, RUN_PAUSE_MS));
  }
}

async function saveChampion() {
  const saved = await ask(`evolutions/${view.id}/save`, {});
  byId("saved").textContent = `Saved as ${saved.run}.`;
  return saved;
}

async function playChampion() {
  const champion = await saveChampion();
  const seats = view.seatNames.map((_, seat) => (seat === Number(byId("own-seat").value) ? "person" : champion.seat));
  const table = await ask("tables", { game: view.game, options: view.options, seats });
  location.href = `./#${table.id}`;
}

function onPress(control, action) {
  control.onclick = () => {
    setRunning(false);
    action();
  };
}

for (const button of document.querySelectorAll("[data-unit]")) onPress(button, () => step(button.dataset.unit));
onPress(byId("reset"), () => begin({ game: view.game, options: view.options, recipe: view.recipe, seed: view.seed }));
onPress(byId("save-champion"), () => inTurn(saveChampion));
onPress(byId("play-champion"), () => inTurn(playChampion));
byId("run").onclick = run;
byId("choices").onchange = (event) => {
  const options = event.target === byId("game") ? {} : chosenOptions(byId("options"));
  begin({ game: byId("game").value, options, recipe: byId("recipe").value, seed: typedValue(byId("seed")) });
};
byId("earlier").onchange = () => {
  const id = byId("earlier").value;
  setRunning(false);
  inTurn(() => switchTo(ask(`evolutions/${id}`)), byId("refused"));
};
byId("generation").oninput = () => {
  setRunning(false);
  inTurn(async () => show(await ask(`evolutions/${view.id}?generation=${byId("generation").value}`)));
};
addEventListener("resize", () => view && drawEvolution(view));

/** Open the population that the URL names, or else the most recent one, or else a new one. */
inTurn(async () => {
  const names = await ask("evolutions");
  games = (await ask("games")).filter((game) => names.includes(game.name));
  byId("game").replaceChildren(...names.map((name) => html("option", {}, name)));
  const id = location.hash.match(/^#([\w-]+)$/)?.[1] ?? (await ask("evolutions/all"))[0]?.id;
  await switchTo(id ? ask(`evolutions/${id}`).catch(() => ask("evolutions", FIRST)) : ask("evolutions", FIRST));
});
