const headings = [...document.querySelectorAll("#headings button")];
const search = document.getElementById("search");
const topLevel = document.querySelector("#tree > .children");
const nodesOf = list => [...(list?.children ?? [])].filter(node => node.dataset.keys);

// Sorts every level of the tree by one column. Addresses first go up, and amounts down.
function sortBy(column) {
  const previous = headings[column].dataset.order;
  const up = previous ? previous === "down" : column === 0;
  headings.forEach(heading => delete heading.dataset.order);
  headings[column].dataset.order = up ? "up" : "down";
  const parse = column === 0 ? BigInt : Number;
  for (const list of document.querySelectorAll(".children")) {
    const rows = nodesOf(list).map(row => [parse(row.dataset.keys.split(" ")[column]), row]);
    rows.sort(([a], [b]) => ((a > b) - (a < b)) * (up ? 1 : -1));
    const rest = list.querySelectorAll(":scope > .rest");
    if (rows.length > 1) list.replaceChildren(...rows.map(([, row]) => row), ...rest);
  }
}

// Shows the rows whose name holds `text`, with all below them, and opens the way down to them.
// Returns their number.
function filter(list, text) {
  let matches = 0;
  for (const node of nodesOf(list)) {
    const parts = [...node.querySelector(".name").childNodes].filter(part => part.className !== "holder");
    const own = parts.map(part => part.textContent).join("").toLowerCase().includes(text);
    const below = filter(node.querySelector(":scope > .children"), own ? "" : text);
    node.hidden = !own && !below;
    if (text && node.matches("details")) node.open = !own && below > 0;
    matches += own ? 1 : below;
  }
  list?.querySelector(":scope > .rest")?.toggleAttribute("hidden", text !== "");
  return matches;
}

function find() {
  const text = search.value.trim().toLowerCase();
  const matches = filter(topLevel, text);
  const scope = document.getElementById("omitted") ? " among the rows on this page" : "";
  document.getElementById("matches").textContent =
    text && `${matches} ${matches === 1 ? "match" : "matches"}${scope}`;
}

// Opens the tree down to the row that a link names, and brings it into view. The browser follows the
// link too, so that Back returns to where the link was.
function reveal(hash) {
  const row = document.getElementById(hash.slice(1));
  if (!row?.matches(".row")) return;
  if (row.closest("[hidden]")) {
    search.value = "";
    find();
  }
  for (let node = row.closest("details"); node; node = node.parentElement.closest("details")) {
    node.open = true;
  }
  // Rows get their true height only as they come into view, which moves those below them.
  const settle = frames => requestAnimationFrame(() => {
    if (location.hash !== hash) return;
    row.scrollIntoView();
    if (frames > 0) settle(frames - 1);
  });
  settle(8);
}

const pickers = document.querySelectorAll("select");
const picked = document.head.appendChild(document.createElement("style"));
function pick(policy) {
  pickers.forEach(picker => picker.value = policy);
  picked.textContent = `[data-policy]:not([data-policy="${CSS.escape(policy)}"]) { display: none }`;
}

pickers.forEach(picker => picker.addEventListener("change", () => pick(picker.value)));
if (pickers.length) pick(pickers[0].value);
headings.forEach((heading, column) => heading.addEventListener("click", () => sortBy(column)));
search.addEventListener("input", find);
document.getElementById("collapse").addEventListener("click", () => {
  document.querySelectorAll("details[open]").forEach(node => node.open = false);
});
document.addEventListener("click", event => reveal(event.target.closest("a")?.hash ?? ""));
addEventListener("hashchange", () => {
  if (document.querySelector(":target")?.closest("[hidden], details:not([open])")) reveal(location.hash);
});
reveal(location.hash);
