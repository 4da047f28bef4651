"use strict";

const tables = [...document.querySelectorAll("table")];

function sortBy(table, heading) {
  const column = heading.cellIndex;
  const rows = [...table.tBodies[0].rows];
  const numeric = "value" in rows[0].cells[column].dataset;
  const before = heading.getAttribute("aria-sort");
  const ascending = before ? before === "descending" : !numeric;
  const compare = numeric
    ? (a, b) => a.dataset.value - b.dataset.value
    : (a, b) => a.textContent.localeCompare(b.textContent, "en", { numeric: true });
  rows.sort((a, b) => (ascending ? 1 : -1) * compare(a.cells[column], b.cells[column]));
  table.tBodies[0].append(...rows);
  for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");
}

// A row stays if each word is part of one of its names, or is the whole of its dim.
function filterBy(table, words) {
  const dimColumn = [...table.tHead.rows[0].cells].findIndex((cell) => cell.textContent === "dim");
  const rows = [...table.tBodies[0].rows];
  for (const row of rows) {
    const names = [...row.querySelectorAll(".name")].map((cell) => cell.textContent.toLowerCase());
    const dim = row.cells[dimColumn]?.textContent;
    row.hidden = !words.every((word) => word === dim || names.some((name) => name.includes(word)));
  }
  const shown = rows.filter((row) => !row.hidden).length;
  document.querySelector(`output[for="${table.id}"]`).value =
    `${shown} of ${rows.length} row${rows.length === 1 ? "" : "s"}.`;
}

const filter = document.getElementById("filter");

function applyFilter() {
  const words = filter.value.toLowerCase().split(/\s+/).filter(Boolean);
  for (const table of tables) filterBy(table, words);
}

filter.addEventListener("input", applyFilter);
applyFilter();
for (const table of tables)
  for (const heading of table.tHead.rows[0].cells)
    heading.addEventListener("click", () => sortBy(table, heading));
