// What outlasts the page: the browser's storage, and a saved CSV file.

function recall(key) {
  try {
    return JSON.parse(localStorage.getItem(key));
  } catch {
    return null;
  }
}

function keep(key, value) {
  try {
    localStorage.setItem(key, JSON.stringify(value));
  } catch {
    document.getElementById("forgetful").hidden = false;
  }
}

// As storage/table.py writes it: an apostrophe keeps a spreadsheet from running text as a formula.
function csvCell(value) {
  if (typeof value !== "string") return String(value ?? "");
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
