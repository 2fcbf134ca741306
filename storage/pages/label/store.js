// What the browser keeps for a page: a log that only ever grows.
// Each entry has a storage key of its own, so no tab can overwrite what another has added.

function recall(key) {
  try {
    return JSON.parse(localStorage.getItem(key));
  } catch {
    return null;
  }
}

// Whether it was kept: the storage can be full, or switched off.
function keep(key, value) {
  try {
    localStorage.setItem(key, JSON.stringify(value));
    return true;
  } catch {
    return false;
  }
}

function keysUnder(prefix) {
  try {
    return Object.keys(localStorage).filter((key) => key.startsWith(prefix));
  } catch {
    return [];
  }
}

class Store {
  // changed() is called when another tab has added an entry.
  constructor(key, changed) {
    Object.assign(this, { prefix: `${key}/`, byKey: new Map() });
    addEventListener("storage", (event) => event.key?.startsWith(this.prefix) && changed());
  }

  // Every tab's entries, oldest first.
  read() {
    for (const key of keysUnder(this.prefix)) {
      const entry = !this.byKey.has(key) && recall(key);
      if (entry) this.byKey.set(key, entry);
    }
    return [...this.byKey.values()].sort((a, b) => a.at - b.at || (a.id < b.id ? -1 : 1));
  }

  has(id) {
    return this.byKey.has(this.prefix + id) || recall(this.prefix + id) !== null;
  }

  add(fields, id = crypto.getRandomValues(new Uint32Array(2)).join("-")) {
    // After all that went before, also if the clock has been put back.
    const entry = { ...fields, id, at: Math.max(Date.now(), (this.read().at(-1)?.at ?? 0) + 1) };
    this.byKey.set(this.prefix + id, entry);
    if (keep(this.prefix + id, entry)) return;
    $("forgetful").hidden = false;
    onbeforeunload = (event) => event.preventDefault();
  }
}
