// The evolution page's charts and tables: the champion's rule and genes, and the population.

import { byId, counted, html, svg } from "./dom.js";
import { paint } from "./picture.js";

const CHART_HEIGHT = 150;
const AXIS = 20;
const LABEL_PX = 22;
const MOST_GENES = 40; // If there are more genes than this, the charts and the table show only the last ones.
const MOST_STOPS = 12;
const SIGNS = { right: "✓", wrong: "✗", any: "" };

const shownGenes = (view) => [...view.counts.keys()].slice(-MOST_GENES);

function ruleInWords({ rule: { stops, right, wrong, perfect }, atLimit }) {
  const listed = stops.length > MOST_STOPS ? [...stops.slice(0, 4), "…", ...stops.slice(-4)] : stops;
  if (!right && !wrong) return "With these options no choice matters, because the other players can always make the champion lose.";
  if (perfect) return `Perfect. It moves to ${listed.join(", ")} whenever it can. No opponent can take a won game from it.`;
  const standing = `It is right in ${right} of the ${right + wrong} positions in which the move matters.`;
  return atLimit ? `Not perfect, and the limit on generations is reached. ${standing} Try another seed or recipe.` : `Not perfect yet. ${standing}`;
}

function drawRule(view) {
  const { rule } = view;
  const item = ({ number, position, move, best, verdict }) => {
    const judgement = { right: "right", wrong: `wrong, ${best.join(" or ")} is better`, any: "it does not matter" }[verdict];
    return html("li", { class: verdict, "aria-label": `${position}: it plays ${move}, ${judgement}` },
      html("small", {}, number), html("b", {}, move, SIGNS[verdict]));
  };
  byId("rule").classList.toggle("perfect", rule.perfect);
  byId("rule-summary").textContent = ruleInWords(view);
  byId("rule-help").textContent =
    `Each box shows a position, such as "${rule.counts[0].position}", with the champion's move below it. The solver marks ` +
    "the move as right (✓) or wrong (✗). In a grey box, every move has the same result against the best play.";
  byId("rule-counts").replaceChildren(...rule.counts.map(item));
}

/** Draw a column for each gene, labelled with its number on the board. `column(gene, x, width)` gives its shapes. */
function chart(view, root, column) {
  const genes = shownGenes(view);
  const pitch = root.clientWidth / genes.length;
  const labelEvery = Math.ceil(LABEL_PX / Math.max(pitch, 1));
  root.setAttribute("viewBox", `0 ${-AXIS} ${root.clientWidth} ${CHART_HEIGHT + 2 * AXIS}`);
  root.replaceChildren(
    ...genes.flatMap((gene, place) => [
      ...column(gene, place * pitch + 1, Math.max(pitch - 2, 0)),
      svg("text", { x: (place + 0.5) * pitch, y: CHART_HEIGHT + AXIS / 2 + 2 }, place % labelEvery ? "" : view.labels[gene]),
    ]),
  );
}

function drawChampion(view) {
  const { heights, marks } = view.champion;
  const meaning = view.amounts ? "Each bar is the amount that the champion takes in that position." : "Each bar shows how much the champion likes to move to that position. ▲ marks the positions at which it stops.";
  byId("champion-title").textContent = view.generation ? meaning : `${meaning} Until a generation is over, this is individual 0.`;
  chart(view, byId("champion"), (gene, x, width) => {
    const height = heights[gene] * CHART_HEIGHT;
    return [
      svg("rect", { class: marks[gene] ? "allele-2" : "allele-1", x, width, y: CHART_HEIGHT - height, height, rx: 2 }),
      svg("text", { x: x + width / 2, y: CHART_HEIGHT - height - 9 }, marks[gene]),
    ];
  });
}

function drawShares(view) {
  byId("generation").max = view.generation;
  byId("shown").value = view.shown;
  if (document.activeElement !== byId("generation")) byId("generation").value = view.shown;
  byId("alleles").replaceChildren(...view.alleles.map((name, i) => html("li", {}, html("i", { class: `allele-${i}` }), name)));
  chart(view, byId("shares"), (gene, x, width) => {
    let y = CHART_HEIGHT;
    return view.shares[gene].map((share, allele) => {
      y -= share * CHART_HEIGHT;
      return svg("rect", { class: `allele-${allele}`, x, width, y, height: share * CHART_HEIGHT });
    });
  });
}

function drawIndividuals(view) {
  const genes = shownGenes(view);
  const playing = view.shown === view.generation;
  const allele = (gene) => (view.amounts ? gene - 1 : Math.min(Math.floor(gene * view.alleles.length), view.alleles.length - 1));
  const cell = (gene) => html("td", { class: `allele-${allele(gene)}` }, view.amounts ? gene : gene.toFixed(2).replace(/^0/, ""));
  const row = (index) =>
    html("tr", { class: playing && index === view.progress.rated ? "playing" : "" },
      html("th", { scope: "row" }, index), html("td", { class: "wins" }, view.wins[index]),
      ...genes.map((gene) => cell(view.genes[index][gene])));
  const order = [...view.genes.keys()].sort((one, other) => (playing ? 0 : view.wins[other] - view.wins[one]));
  const headings = ["No.", "Wins", ...genes.map((gene) => view.labels[gene])];
  byId("individuals-title").textContent = `Individuals of generation ${view.shown}${playing ? "" : ", by wins"}`;
  byId("individuals").replaceChildren(
    html("thead", {}, html("tr", {}, ...headings.map((name) => html("th", { scope: "col" }, name)))),
    html("tbody", {}, ...order.map(row)),
  );
}

export function drawEvolution(view) {
  const { progress, lastGame } = view;
  byId("progress").textContent =
    `Generation ${view.generation}: ${progress.played.toLocaleString("en")} of ${counted(progress.games, "game")}, ` +
    `${progress.rated} of ${view.genes.length} individuals`;
  byId("players").textContent = lastGame ? `${lastGame.players.join(". ")}.` : "None yet.";
  byId("board").toggleAttribute("hidden", !lastGame);
  if (lastGame) paint(byId("board"), lastGame.board);
  drawRule(view);
  drawChampion(view);
  drawShares(view);
  drawIndividuals(view);
}
