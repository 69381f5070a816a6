const headings = [...document.querySelectorAll("#headings button")];

// Sorts every level of the tree by one column. Addresses first go up, and amounts down.
function sortBy(column) {
  const previous = headings[column].dataset.order;
  const up = previous ? previous === "down" : column === 0;
  headings.forEach(heading => delete heading.dataset.order);
  headings[column].dataset.order = up ? "up" : "down";
  const parse = column === 0 ? BigInt : Number;
  for (const list of document.querySelectorAll(".children")) {
    const rows = [...list.children].map(row => [parse(row.dataset.keys.split(" ")[column]), row]);
    rows.sort(([a], [b]) => ((a > b) - (a < b)) * (up ? 1 : -1));
    rows.forEach(([, row]) => list.append(row));
  }
}

// Opens the tree down to the instruction that a link names.
function reveal(hash) {
  const row = document.getElementById(hash.slice(1));
  for (let node = row?.closest("details"); node; node = node.parentElement.closest("details")) {
    node.open = true;
  }
  row?.scrollIntoView();
}

headings.forEach((heading, column) => heading.addEventListener("click", () => sortBy(column)));
document.addEventListener("click", event => reveal(event.target.closest("a")?.hash ?? "#"));
reveal(location.hash || "#");
