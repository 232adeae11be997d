// A click on a header sorts by that column, and a second reverses it. Empty cells go last.
const collator = new Intl.Collator("en", { numeric: true });

function sortKey(cell) {
  const value = cell.dataset.value;
  if (value === undefined) return cell.textContent.replace(/(\d),(?=\d)/g, "$1");
  return value === "" ? "" : Number(value);
}

for (const header of document.querySelectorAll("table.sortable th")) {
  header.addEventListener("click", () => {
    const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of header.parentNode.children) other.removeAttribute("aria-sort");
    header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const body = header.closest("table").tBodies[0];
    const keyed = [...body.rows].map((row) => [sortKey(row.cells[header.cellIndex]), row]);
    keyed.sort(([a], [b]) => {
      if (a === "" || b === "") return (a === "") - (b === "");
      return sign * (typeof a === "number" ? a - b : collator.compare(a, b));
    });
    for (const [, row] of keyed) body.append(row);
  });
}
