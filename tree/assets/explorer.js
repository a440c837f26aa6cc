// Draws the threshold explorer. Every figure comes from `page`, which tree.explorer_data computes.
// A group's "choice" is its draws (pairs of a stop and its chance), their text, and its row of figures.

const COLOURS = 7; // How many explorer.css defines
const METERS = [
  ["correct", "Correct", "Decisions that approve a repayer or deny a defaulter"],
  ["incorrect", "Incorrect", "Decisions that deny a repayer or approve a defaulter"],
  ["tpr", "True positive rate", "The share approved, of people who would repay"],
  ["fpr", "False positive rate", "The share approved, of people who would default"],
  ["approval_rate", "Positive rate", "The share approved, of everyone"],
];

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children); // Strings become text, never markup
  return node;
}
const html = (tag, name, attributes = {}, ...children) =>
  fill(document.createElement(tag), { class: `ftx-${name}`, ...attributes }, children);
const box = (name, ...children) => html("div", name, {}, ...children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const percent = (share) => `${100 * share}%`;
const stretched = (name, ...children) =>
  svg("svg", { class: `ftx-${name}`, viewBox: "0 0 1 1", preserveAspectRatio: "none" }, ...children);

// As tree.cutoff_display.amount, for the one figure that is added up here.
function amount(value) {
  if (Math.abs(value) < 1e-9) return "0";
  const digits = Math.abs(value) >= 1000 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 4 };
  return value.toLocaleString("en-US", { ...digits, roundingMode: "halfEven" });
}

// One side of a histogram, as dots. Its `shade` colours each person by their chance of approval.
function drawDots(dots, { width, height, staggered }, upward) {
  const r = staggered ? 0.68 : 0.42;
  const circles = dots.map(([cx, y]) => svg("circle", { cx, cy: upward ? height - y : y, r }));
  const shade = (draws) =>
    dots.forEach(([, , lastStop], index) => {
      const chance = draws.reduce((sum, [stop, lot]) => (stop <= lastStop ? sum + lot : sum), 0);
      circles[index].style.setProperty("--chance", percent(Math.min(chance, 1)));
    });
  return { node: svg("svg", { class: "ftx-dots", viewBox: `0 0 ${width} ${height}` }, ...circles), shade };
}

// One side of a histogram, as grey bars under coloured ones that the panel's mask reveals.
function drawBars(heights, upward) {
  const width = 1 / heights.length;
  const bar = (height, index) =>
    `M${(index + 0.06) * width},${upward ? 1 : 0}v${upward ? -height : height}h${0.88 * width}V${upward ? 1 : 0}z`;
  const layer = (name) => stretched(name, svg("path", { d: heights.map(bar).join("") }));
  return { node: box("bars", layer("denied"), layer("granted")), shade() {} };
}

function drawProfitCurve(page, group) {
  const profits = group.rows.map(([profit]) => profit);
  const top = Math.max(...profits);
  const bottom = Math.max(Math.min(...profits), top > 0 ? -top / 2 : -Infinity); // Deep losses would flatten the peak
  const y = (profit) => 0.05 + (0.9 * (top - profit)) / (top - bottom || 1);
  const line = profits.map((profit, stop) => `${page.places[stop]},${y(profit)}`).join("L");
  const marker = box("marker");
  const curve = stretched(
    "curve",
    svg("path", { class: "ftx-zero", d: `M0,${y(0)}H1` }),
    svg("path", { d: `M${line}` }),
  );
  const mark = (stop) => {
    marker.hidden = stop === undefined || profits[stop] < bottom;
    if (!marker.hidden) Object.assign(marker.style, { left: percent(page.places[stop]), top: percent(y(profits[stop])) });
  };
  return { node: box("profits", box("caption", "Profit by cut-off"), box("strip", curve, marker)), mark };
}

// Calls `move` with a stop whenever the mouse, a finger or a key asks for one.
function listen(page, chart, handle, move) {
  const last = page.places.length - 1;
  let grabbed = false; // Taking hold of the handle does not move it
  const follow = (event) => {
    const { left, width } = chart.getBoundingClientRect();
    const place = (event.clientX - left) / width;
    const distances = page.places.map((other) => Math.abs(other - place));
    move(place >= 1 ? last : distances.indexOf(Math.min(...distances)));
  };
  chart.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    chart.setPointerCapture(event.pointerId);
    grabbed = event.target === handle;
    if (event.pointerType !== "touch" && !grabbed) follow(event); // A finger may only be scrolling
  });
  chart.addEventListener("mousedown", (event) => {
    event.preventDefault(); // Or the notebook would take the focus for its cell
    handle.focus({ preventScroll: true });
  });
  chart.addEventListener("pointermove", (event) => {
    const sideways = event.pointerType !== "touch" || Math.abs(event.movementX) > Math.abs(event.movementY);
    if (sideways && chart.hasPointerCapture(event.pointerId)) follow(event);
  });
  chart.addEventListener("pointerup", (event) => {
    if (event.pointerType === "touch" && !grabbed) follow(event);
  });
  handle.addEventListener("keydown", (event) => {
    const leap = Math.ceil(last / 10);
    const steps = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1, PageDown: -leap, PageUp: leap };
    const step = { ...steps, Home: -last, End: last }[event.key];
    if (!step || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    event.stopPropagation();
    move(Math.max(0, Math.min(last, Number(handle.getAttribute("aria-valuenow")) + step)));
  });
}

function drawPanel(page, group, move) {
  const figures = Object.fromEntries(page.figures.map((name) => [name, html("span", "figure", { "data-figure": name })]));
  const sides = [0, 1].map((side) =>
    page.grid ? drawDots(group.dots[side], page.grid, side === 0) : drawBars(group.bars[side], side === 0),
  );
  const corners = (kind) =>
    box(
      "corners",
      ...["denied", "approved"].map((fate) => box("corner", figures[`${kind}_${fate}`], ` would ${kind}, ${fate}`)),
    );
  const ticks = page.ticks.map(([place, text]) => html("span", "tick", { style: `left:${percent(place)}` }, text));
  const strip = drawProfitCurve(page, group);
  const lines = box("lines");
  const handle = html("div", "handle", {
    role: "slider",
    tabindex: 0,
    "aria-label": `Cut-off for ${group.name}`,
    "aria-valuemin": 0,
    "aria-valuemax": page.places.length - 1,
  });
  const picture = html(
    "div",
    "picture",
    { "aria-hidden": true },
    box("repay", sides[0].node),
    box("axis", ...ticks),
    box("default", sides[1].node),
  );
  const chart = box("chart", box("tint"), lines, handle, corners("repay"), picture, corners("default"), strip.node);
  listen(page, chart, handle, move);

  const meters = Object.fromEntries(
    METERS.map(([name, label, title]) => [
      name,
      html("div", "meter", { title }, html("span", "label", {}, label), figures[name], box("track")),
    ]),
  );
  const lottery = box("lottery");
  const name = html("bdi", "name", {}, page.groups.length > 1 ? group.name : "Applicants");
  const node = html(
    "div",
    `panel ftx-colour-${group.colour === null ? "none" : group.colour % COLOURS}`,
    { role: "group", "aria-label": group.name },
    box("heading", name, html("span", "people", {}, `${group.people} ${group.people === "1" ? "person" : "people"}`)),
    box("plot", chart, lottery),
    box("meters", ...Object.values(meters), box("earned", html("span", "label", {}, "Profit"), figures.profit)),
  );

  function show({ draws, text, row }, equalises) {
    page.figures.forEach((figure, column) => (figures[figure].textContent = row[column + 1]));
    for (const [figure, meter] of Object.entries(meters)) {
      meter.style.setProperty("--share", `${parseFloat(figures[figure].textContent) || 0}%`);
      meter.classList.toggle("ftx-equal", group.known && equalises.includes(figure));
    }
    const byLot = draws.length > 1;
    const [likeliest] = draws.reduce((best, draw) => (draw[1] > best[1] ? draw : best));
    handle.textContent = byLot ? "by lot" : text;
    handle.style.setProperty("--place", page.places[likeliest]);
    fill(handle, { "aria-valuenow": likeliest, "aria-valuetext": text }, []);
    lottery.textContent = byLot ? `Cut-off drawn by lot: ${text}` : "";
    const line = ([stop]) => html("div", byLot ? "line ftx-by-lot" : "line", { style: `left:${percent(page.places[stop])}` });
    lines.replaceChildren(...draws.map(line));
    let chance = 0;
    const bands = draws.map(([stop, lot]) => {
      const from = percent(page.places[stop]);
      return `rgb(0 0 0 / ${chance}) ${from}, rgb(0 0 0 / ${(chance += lot)}) ${from}`;
    });
    chart.style.setProperty("--approved", `linear-gradient(to right, ${bands.join(", ")})`);
    for (const side of sides) side.shade(draws);
    strip.mark(byLot ? undefined : likeliest);
  }
  return { node, show };
}

function drawExplorer(host, page, report = () => {}) {
  const choiceAt = (group, stop) => ({ draws: [[stop, 1]], text: page.labels[stop], row: group.rows[stop] });
  const several = page.groups.length > 1;
  const together = html("input", "together", { type: "checkbox" });
  const total = html("span", "figure", { "data-figure": "total" });
  const sentence = html("div", "sentence", { "aria-live": "polite" });
  let choices;

  const panels = page.groups.map((group, index) =>
    drawPanel(page, group, (stop) => {
      const moved = (other) => together.checked || other === index;
      const rests = ({ draws }, other) => !moved(other) || (draws.length === 1 && draws[0][0] === stop);
      if (choices.every(rests)) return;
      show(choices.map((choice, other) => (moved(other) ? choiceAt(page.groups[other], stop) : choice)));
    }),
  );
  const buttons = Object.entries(page.buttons).map(([key, offer]) => {
    const parts = [html("span", "title", {}, offer.title), html("span", "offer", {}, offer.profit)];
    const button = html("button", "button", { type: "button", "data-key": key }, ...parts);
    button.addEventListener("click", () => show(offer.choices, key));
    return button;
  });

  function say(offer) {
    // A drag keeps the sentence's height, so that the charts do not jump under the hand.
    sentence.style.minHeight = offer ? "" : `${sentence.offsetHeight}px`;
    const yours = `Your own cut-off${several ? "s" : ""}. Press a button to compare with the best under each rule.`;
    const warnings = (offer?.warnings ?? []).map((text) => html("span", "warning", {}, ` ${text}`));
    if (offer || sentence.textContent !== yours) sentence.replaceChildren(offer?.sentence ?? yours, ...warnings);
  }

  function show(next, pressed) {
    choices = next;
    say(page.buttons[pressed]);
    panels.forEach((panel, index) => panel.show(choices[index], page.buttons[pressed]?.equalises ?? []));
    total.textContent = amount(choices.reduce((sum, { row }) => sum + row[0], 0));
    for (const button of buttons) button.setAttribute("aria-pressed", button.dataset.key === pressed);
    report(choices.map(({ draws }) => draws));
  }

  const key = (kind, text) => html("span", `key ftx-key-${kind}`, {}, text);
  const explorer = html(
    "div",
    "explorer tex2jax_ignore mathjax_ignore",
    { "data-lm-suppress-shortcuts": true }, // Keeps JupyterLab's shortcuts off the arrow keys
    html("div", "buttons", { role: "group", "aria-label": "Strategies, each with its profit" }, ...buttons),
    sentence,
    box(
      "bar",
      box("total", html("span", "label", {}, "Total profit"), total),
      box("keys", key("repay", "would repay"), key("default", "would default"), key("denied", "grey: denied")),
      ...(several ? [html("label", "link", {}, together, "Move together")] : []),
    ),
    ...panels.map(({ node }) => node),
    ...page.cautions.map((caution) => box("caution", caution)),
    box("about", page.about),
  );
  host.replaceChildren(explorer);
  if (page.start in page.buttons) show(page.buttons[page.start].choices, page.start);
  else show(page.groups.map((group) => choiceAt(group, page.start)));
}
