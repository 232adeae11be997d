// A click on a header sorts by that column, and a second reverses it. Empty cells go last.
const collator = new Intl.Collator("en", { numeric: true });

function sortKey(cell) {
  const value = cell.dataset.value;
  if (value === undefined) return cell.textContent.replace(/(\d),(?=\d)/g, "$1");
  return value === "" ? "" : Number(value);
}

for (const header of document.querySelectorAll("th")) {
  header.addEventListener("click", () => {
    const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of header.parentNode.children) other.removeAttribute("aria-sort");
    header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const body = header.closest("table").tBodies[0];
    const keyed = [...body.rows].map((row) => [sortKey(row.cells[header.cellIndex]), row]);
    keyed.sort(([a], [b]) => {
      if (a === "" || b === "") return (a === "") - (b === "");
      return sign * (parseFloat(a) - parseFloat(b) || collator.compare(a, b));
    });
    for (const [, row] of keyed) body.append(row);
  });
}

// Each table gets a box that keeps the rows which hold every word that is typed into it.
for (const table of document.querySelectorAll("table:not(.short)")) {
  const box = Object.assign(document.createElement("input"), { type: "search", placeholder: "Filter the rows" });
  box.setAttribute("aria-label", box.placeholder);
  const count = Object.assign(document.createElement("output"), { className: "quiet" });
  const filter = Object.assign(document.createElement("div"), { className: "filter" });
  filter.append(box, count);
  table.parentNode.before(filter);
  box.addEventListener("input", () => {
    const words = box.value.toLowerCase().split(/\s+/).filter(Boolean);
    const rows = [...table.tBodies[0].rows];
    for (const row of rows) {
      const text = [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase();
      row.hidden = !words.every((word) => text.includes(word));
    }
    count.value = words.length ? `${rows.filter((row) => !row.hidden).length} of ${rows.length} rows` : "";
  });
}

// On a small screen, a tap enlarges a plot until its labels can be read.
for (const image of document.images) {
  image.addEventListener("click", () => image.classList.toggle("enlarged"));
}
