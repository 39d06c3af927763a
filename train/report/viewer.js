"use strict";

// The variation selector keeps phones from drawing the suits as emoji.
const SIGNS = { C: "♣\ufe0e", D: "♦\ufe0e", H: "♥\ufe0e", S: "♠\ufe0e" };
const KEYS = { Home: "start", ArrowLeft: "back", ArrowRight: "forward", End: "end" };

// Strings become text nodes, so an agent's name is never read as HTML.
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

const div = (className, ...children) => element("div", className, ...children);
const span = (className, ...children) => element("span", className, ...children);
const namesIn = (pile) => (pile ? pile.split(" ") : []);
const slot = (suit) => div("card slot", span("sign", SIGNS[suit] ?? ""));

function card(name, moving) {
  if (name === "##") return div(moving ? "card down moving" : "card down");
  const [rank, suit] = name;
  const corner = span("corner", span("", rank.replace("T", "10")), span("", SIGNS[suit]));
  const made = div("card", corner, span("sign", SIGNS[suit]));
  made.classList.toggle("red", "DH".includes(suit));
  made.classList.toggle("moving", moving);
  made.dataset.card = name;
  return made;
}

function table(frame) {
  const mover = frame.move.split(">")[0];
  const cards = (pile) => namesIn(pile).map((name) => card(name, name === mover));
  const orSlot = (pile, suit) => (pile ? cards(pile) : [slot(suit)]);
  const counts = `waste ${namesIn(frame.waste).length}, stock ${namesIn(frame.stock).length}`;
  return div(
    "table",
    div(
      "row",
      frame.stock ? card("##", mover === "draw") : slot(),
      div("fan", ...orSlot(frame.fan)),
      ...frame.foundations.flatMap((top, suit) => orSlot(top, "CDHS"[suit])),
    ),
    div("counts", span("", counts), span("", frame.passes)),
    div("known", div("", ...cards(frame.waste)), div("", ...cards(frame.stock))),
    div("row", ...frame.columns.map((column) => div("column", ...orSlot(column)))),
  );
}

// `offset` counts frames from the first difference, which keeps the two games side by side.
function sideView(side, outcome, offset) {
  const index = Math.min(Math.max(side.parting + offset, 0), side.frames.length - 1);
  const frame = side.frames[index];
  const move = frame.move ? `Move ${frame.number} of ${side.moves}: ${frame.move}` : "The end";
  return div(
    offset === 0 ? "side parting" : "side",
    element("h4", "", `${side.agent} ${outcome}`),
    element("p", "", span("move", move), ` (${frame.score})`),
    table(frame),
  );
}

function startViewer(viewer) {
  const pairs = JSON.parse(viewer.querySelector("script").textContent);
  const menu = viewer.querySelector("select");
  const slider = viewer.querySelector("input");

  function show() {
    const [loser, winner] = pairs[menu.selectedIndex].sides;
    const offset = slider.valueAsNumber;
    const views = [sideView(loser, "loses", offset), sideView(winner, "wins", offset)];
    viewer.querySelector(".sides").replaceChildren(...views);
  }

  // The slider holds the offset, and keeps it within its ends.
  function go(where) {
    const now = slider.valueAsNumber;
    const { min, max } = slider;
    slider.value = { start: min, back: now - 1, parting: 0, forward: now + 1, end: max }[where];
    show();
  }

  function open() {
    const { sides } = pairs[menu.selectedIndex];
    slider.min = -Math.max(...sides.map((side) => side.parting));
    slider.max = Math.max(...sides.map((side) => side.frames.length - 1 - side.parting));
    go("parting");
  }

  for (const { deal, sides } of pairs) {
    menu.add(new Option(`Deal ${deal}: ${sides[0].agent} loses, ${sides[1].agent} wins`));
  }
  menu.addEventListener("change", open);
  slider.addEventListener("input", show);
  for (const button of viewer.querySelectorAll("button")) {
    button.addEventListener("click", () => go(button.dataset.go));
  }
  viewer.addEventListener("keydown", (event) => {
    if (event.key in KEYS && event.target !== menu && !event.altKey && !event.metaKey) {
      event.preventDefault();
      go(KEYS[event.key]);
    }
  });
  open();
}

document.querySelectorAll(".viewer").forEach(startViewer);
