// The evolution page: it steps a population on the server, which keeps every population that was started.

import { ask, byId, dated, html, idInAddress, ignoreStrayDoubleClicks, keepTrying } from "./dom.js";
import { drawEvolution } from "./evolution_charts.js";
import { chosenOptions, showOptions, typedValue } from "./options.js";

const RUN_PAUSE_MS = 120;
const FIRST = { game: "Stones-21", recipe: "default", seed: 0 };
const RECIPES = {
  default: "Hall of fame: each individual plays against earlier champions, from random openings. Those punish nearly every mistake, so the champion becomes perfect.",
  league: "League: every individual plays every other, always from the start. The champion usually learns to win from there, but may stay wrong at counts that its games never reach.",
  gauntlet: "Gauntlet: each individual plays only against random moves. Progress stalls, because a random opponent does not punish every mistake, so a flawed rule can win all its 100 games.",
};

let games = [];
let view = null;
let running = null;
let queue = Promise.resolve(); // Requests are sent one at a time, so that every click is handled in order.
let changes = 0; // The number of changes of the settings that the server has yet to answer.
let editing = null; // The field that the user has typed in and not left yet.

function inTurn(task, errors = byId("error")) {
  queue = queue.then(async () => {
    await task();
    byId("refused").textContent = "";
    byId("error").textContent = view?.warning ?? "";
  }).catch((refusal) => {
    setRunning(false);
    (view ? errors : byId("error")).textContent = refusal.message;
    if (view) showChoices(); // Reset the controls to the population that is actually running.
  });
  return queue;
}

function show(next) {
  view = next;
  document.body.classList.remove("no-population");
  byId("saved").textContent = "";
  drawEvolution(view);
}

/** Show the population's settings. A field is written only if it differs, so that it keeps its focus and selection. */
function showChoices() {
  if (changes) return; // The fields hold newer settings than this population's.
  const { options } = games.find((game) => game.name === view.game);
  if (byId("options").dataset.game !== view.game) showOptions(byId("options"), options, view.options);
  byId("options").dataset.game = view.game;
  const fields = [
    ...["game", "recipe", "seed"].map((id) => [byId(id), view[id]]),
    ...options.map(({ name, value }) => [byId("options").querySelector(`[name="${name}"]`), view.options[name] ?? value]),
  ];
  for (const [field, value] of fields) if (field !== editing && field.value !== String(value)) field.value = value;
  byId("recipe-help").textContent = RECIPES[view.recipe];
  byId("rules").textContent = view.rules;
  const ownSeat = Math.max(byId("own-seat").selectedIndex, 0);
  const seatOption = (name, seat) => html("option", { value: seat }, seat ? `As ${name}` : `As ${name}, who moves first`);
  byId("own-seat").replaceChildren(...view.seatNames.map(seatOption));
  byId("own-seat").value = ownSeat < view.seatNames.length ? ownSeat : 0;
  byId("earlier").value = view.id;
}

/** List the stored populations, with the newest first. A label ends in the name that saved champions have too. */
async function listPopulations() {
  const recipe = (name) => byId("recipe").querySelector(`[value=${name}]`).textContent;
  const option = ({ id, title, asked, generation, started }) => {
    const stage = id === view?.id ? "" : `, generation ${generation}`;
    const start = started ? `, started ${dated(started)}` : "";
    return html("option", { value: id }, `${title}, ${recipe(asked.recipe)}, seed ${asked.seed}${stage}${start} (${id.slice(0, 6)})`);
  };
  const stored = await ask("evolutions/all");
  const prompt = view ? [] : [html("option", { value: "", disabled: "" }, "Choose one to open")];
  byId("earlier").replaceChildren(...prompt, ...stored.toSorted((one, other) => (other.started ?? 0) - (one.started ?? 0)).map(option));
  byId("earlier").value = view?.id ?? "";
  byId("populations").hidden = !stored.length;
  return stored;
}

async function switchTo(request) {
  show(await request);
  history.replaceState(null, "", `#${view.id}`);
  await listPopulations();
  showChoices();
}

/** Show only the stored populations and the button that starts a new one, and return those populations. */
function showNone() {
  view = null;
  document.body.classList.add("no-population");
  return listPopulations();
}

async function deletePopulation() {
  if (!confirm(`Delete this population permanently? Saved champions are kept.\n${byId("earlier").selectedOptions[0]?.text ?? ""}`)) return;
  await ask(`evolutions/${view.id}/delete`, {});
  history.replaceState(null, "", location.pathname);
  view = null;
  const [latest] = await listPopulations();
  await (latest ? switchTo(ask(`evolutions/${latest.id}`)) : showNone()).catch(async (refusal) => {
    await showNone();
    throw refusal;
  });
}

function begin(chosen) {
  setRunning(false);
  changes += 1;
  inTurn(() => switchTo(ask("evolutions", chosen).finally(() => (changes -= 1))), byId("refused"));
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
    if (!view || view.atLimit || (view.rule.perfect && !wasPerfect)) setRunning(false);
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
onPress(byId("new-population"), () => begin(FIRST));
onPress(byId("delete-population"), () => inTurn(deletePopulation));
byId("run").onclick = run;
byId("choices").oninput = (event) => (editing = event.target);
byId("choices").addEventListener("focusout", () => (editing = null));
byId("choices").onchange = (event) => {
  editing = null;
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

/** Open the population in the address. If it cannot be opened, keep the present one or show none. */
async function openAddress() {
  try {
    await switchTo(ask(`evolutions/${idInAddress()}`));
  } catch (refusal) {
    if (view) history.replaceState(null, "", `#${view.id}`);
    else if (!refusal.isPassing) await showNone();
    throw refusal;
  }
}

/** Open the population in the address, or else the one that was used last. Only a first visit starts a new one. */
async function load() {
  const names = await ask("evolutions");
  games = (await ask("games")).filter((game) => names.includes(game.name));
  byId("game").replaceChildren(...names.map((name) => html("option", {}, name)));
  if (!idInAddress()) {
    const [latest] = await ask("evolutions/all");
    history.replaceState(null, "", `#${(latest ?? (await ask("evolutions", FIRST))).id}`);
  }
  await openAddress();
  byId("error").textContent = view.warning ?? "";
}

addEventListener("hashchange", () => {
  setRunning(false);
  if (idInAddress()) inTurn(openAddress);
});
ignoreStrayDoubleClicks();
keepTrying(() => {
  const loading = load();
  queue = loading.catch(() => {}); // A button that is pressed meanwhile waits for the population.
  return loading;
}, (refusal) => (byId("error").textContent = refusal.message));
