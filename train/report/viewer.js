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

function card(name) {
  if (name === "##") return div("card down");
  const [rank, suit] = name.toUpperCase();
  const corner = span("corner", span("", rank.replace("T", "10")), span("", SIGNS[suit]));
  const made = div("card", corner, span("sign", SIGNS[suit]));
  made.classList.toggle("red", "DH".includes(suit));
  made.classList.toggle("buried", name !== rank + suit);
  made.dataset.card = name;
  return made;
}

function table(frame) {
  const cards = (pile) => namesIn(pile).map(card);
  const orSlot = (pile, suit) => (pile ? cards(pile) : [slot(suit)]);
  const counts = `waste ${namesIn(frame.waste).length}, stock ${namesIn(frame.stock).length}`;
  const stock = frame.stock ? card("##") : slot();
  const fan = orSlot(frame.fan);
  const foundations = frame.foundations.flatMap((top, suit) => orSlot(top, "CDHS"[suit]));
  const made = div(
    "table",
    div("row", stock, div("fan", ...fan), ...foundations),
    div("counts", span("", counts), span("", frame.passes)),
    div("known", div("", ...cards(frame.waste)), div("", ...cards(frame.stock))),
    div("row", ...frame.columns.map((column) => div("column", ...orSlot(column)))),
  );
  if (!frame.move) return made;

  const [mover, place] = frame.move.split(">");
  const copies = made.querySelectorAll(`[data-card="${mover}"]`);
  for (const each of copies.length ? copies : [stock]) each.classList.add("moving");
  let target = made.querySelector(place === "_" ? ".column .slot" : `[data-card="${place}"]`);
  if (place === "F") target = foundations["CDHS".indexOf(mover[1])];
  if (mover === "draw") target = frame.stock ? fan.at(-1) : stock;
  target?.classList.add("target");
  return made;
}

// A game's frames with the marked one among them, at the index `marked`.
function sideOf(game, mark) {
  const before = game.frames.filter((frame) => frame.number < mark.number);
  const after = game.frames.filter((frame) => frame.number > mark.number);
  return { ...game, frames: [...before, mark, ...after], marked: before.length };
}

// `offset` counts frames from the marked one, which keeps the two games side by side.
function sideView(side, offset) {
  const frame = side.frames[Math.min(Math.max(side.marked + offset, 0), side.frames.length - 1)];
  const move = frame.move ? `Move ${frame.number} of ${side.moves}: ${frame.move}` : side.ending;
  const draws = frame.draws ? `, after ${frame.draws} draw${frame.draws > 1 ? "s" : ""}` : "";
  return div(
    offset === 0 ? "side marked" : "side",
    element("h4", "", side.title),
    element("p", "", span("move", move), `${draws} (${frame.score})`),
    div("", table(frame)),
  );
}

function startViewer(viewer) {
  const deals = JSON.parse(viewer.querySelector("script").textContent);
  const menu = viewer.querySelector("select");
  const slider = viewer.querySelector("input");
  const note = viewer.querySelector(".about");
  let sides;

  function show() {
    const offset = slider.valueAsNumber;
    note.classList.toggle("away", offset !== 0);
    viewer.querySelector(".sides").replaceChildren(...sides.map((side) => sideView(side, offset)));
  }

  // The slider holds the offset, and keeps it within its ends.
  function go(where) {
    const now = slider.valueAsNumber;
    const { min, max } = slider;
    slider.value = { start: min, back: now - 1, mark: 0, forward: now + 1, end: max }[where];
    show();
  }

  function open(name) {
    const { games, views } = deals[menu.selectedIndex];
    const view = views[name] ?? views.parting;
    for (const button of viewer.querySelectorAll("[data-view]")) {
      button.disabled = !views[button.dataset.view];
      button.setAttribute("aria-pressed", views[button.dataset.view] === view);
    }
    note.textContent = view.note;
    sides = view.marks.map((mark) => sideOf(games[mark.game], mark.frame));
    slider.min = -Math.max(...sides.map((side) => side.marked));
    slider.max = Math.max(...sides.map((side) => side.frames.length - 1 - side.marked));
    go("mark");
  }

  // A closed menu cannot wrap its text, so names stand only over the groups and the boards.
  for (const { loser, label } of deals) {
    const group = `Lost by ${loser}`;
    if (menu.lastChild?.label !== group) menu.append(element("optgroup", ""));
    menu.lastChild.label = group;
    menu.lastChild.append(new Option(label));
  }
  // Someone who walks through the menu by the up and down keys keeps the focus there.
  let byKeys = false;
  menu.addEventListener("keydown", () => (byKeys = true));
  menu.addEventListener("blur", () => (byKeys = false));
  menu.addEventListener("change", () => {
    open("losing");
    if (!byKeys) viewer.focus({ preventScroll: true });
  });
  slider.addEventListener("input", show);
  for (const button of viewer.querySelectorAll("button")) {
    const { view, go: where } = button.dataset;
    button.addEventListener("click", () => (view ? open(view) : go(where)));
  }
  viewer.addEventListener("keydown", (event) => {
    if (event.key in KEYS && !event.altKey && !event.metaKey) {
      event.preventDefault();
      go(KEYS[event.key]);
    }
  });
  open("losing");
}

document.querySelectorAll(".viewer").forEach(startViewer);
