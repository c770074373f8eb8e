// Opens the comparison of the ticked runs in the index's own page, loading each run's data from the cache.

/**
 * @param {HTMLElement} page
 * @param {Index.Settings} settings
 */
runner.comparisonPage = (page, settings) => {
  const { element } = runner;
  const MOST_RUNS = 300;
  /** @type {Map<string, any>} */
  const found = new Map();
  let turn = 0;
  /** @type {(...parts: (Node | string)[]) => HTMLElement} */
  const warning = (...parts) => element("p", { className: "alert warning" }, ...parts);
  runner.dossier = (/** @type {{ id: string }} */ dossier) => found.set(dossier.id, dossier);

  function close() {
    turn++;
    found.clear();
    // A player that was left playing would go on loading frames. Its End key pauses it.
    page.querySelector("[data-widget=player]")?.dispatchEvent(new KeyboardEvent("keydown", { key: "End" }));
    page.replaceChildren();
  }

  /**
   * @param {Index.Folder} folder
   * @param {Set<string>} ticked
   * @param {string} back The list's address.
   */
  async function open(folder, ticked, back) {
    const own = turn;
    /** @type {Index.Run[]} */
    const runs = [...runner.selection.members(folder, ticked)];
    page.replaceChildren(element("p", { className: "trail" }, element("a", { href: back }, "All runs"), " › comparison"));
    if (runs.length > MOST_RUNS) {
      page.append(warning(`The page compares up to ${MOST_RUNS} runs, and ${runs.length.toLocaleString("en")} are ticked. Narrow the filter.`));
      return;
    }
    await Promise.all(runs.map((run) => run.dossier && runner.load(`${settings.folder}/${run.dossier}?${folder.written}`)));
    if (own !== turn) return;
    const missing = [...[...ticked].filter((id) => !folder.byId.has(id)), ...runs.map(({ id }) => id).filter((id) => !found.has(id))];
    const dossiers = runs.filter(({ id }) => found.has(id)).map(({ id, status }) => ({ ...found.get(id), status }));
    const host = element("div");
    page.append(...missing.map((id) => warning(`${id} can't be compared: it is gone, or the index needs `, element("code", {}, "runner render"), ".")), host);
    if (dossiers.length) runner.compare(host, dossiers, settings.colours);
    scrollTo(0, 0);
  }

  return { open, close };
};
