// Saves a CSV file as a download.

// As storage/core/table.py writes it: an apostrophe keeps a spreadsheet from running text as a formula.
function csvCell(value) {
  if (typeof value !== "string" || /^[+-][0-9.]+$/.test(value)) return String(value ?? "");
  const text = /^'*[=+\-@\t\r]/.test(value) ? `'${value}` : value;
  return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

// The reader strips spaces.
const csvPath = (name) => (/^\s/.test(name) ? `./${name}` : name);

function saveCsv(name, rows) {
  // Without the byte order mark, Excel garbles names that are not ASCII.
  const text = rows.map((row) => row.map(csvCell).join(",") + "\n").join("");
  const mark = /[^\x00-\x7f]/.test(text) ? "\ufeff" : "";
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([mark, text], { type: "text/csv" }));
  link.download = name;
  link.click();
}
