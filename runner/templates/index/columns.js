// The index's columns: their headings, what each sorts by, and which runs earn the ★.

/**
 * @typedef {[number | string | null, string]} Cell A value to sort by, and its text.
 * @typedef {{ name: string, heading: string, isNumber?: boolean }} Column
 * @typedef {object} RowFacts
 * @property {string} id
 * @property {string} status
 * @property {string} script
 * @property {string | null} parent
 * @property {"min" | "max" | null} direction
 * @property {"last" | "best"} rankedBy
 * @property {[string, string][]} params
 * @property {[string, string, string][]} findings The severity, kind and message of each.
 * @typedef {RowFacts & Record<"metric" | "last" | "best", Cell> & Record<string, any>} Row
 */

runner.columns = (() => {
  /** @type {Column[]} Those that describe a run. The columns of its values are declared in Python. */
  const fixed = [
    { name: "status", heading: "Status" },
    { name: "name", heading: "Name" },
    { name: "started", heading: "Started" },
    { name: "params", heading: "What differs" },
  ];

  /**
   * Null where the run has no such value.
   * @param {Row} row
   * @param {string} column
   * @returns {string[] | Cell[0]}
   */
  function sortKey(row, column) {
    if (column === "params") return row.params.length ? row.params.flat() : null;
    return Array.isArray(row[column]) ? row[column][0] : row[column];
  }

  /**
   * The ids of the best among several finished runs of a script. One with an error among its findings can't lead.
   * @param {Row[]} rows
   * @returns {Set<string>}
   */
  function leaders(rows) {
    /** @type {Map<string, Row[]>} */
    const groups = new Map();
    for (const row of rows) {
      if (row.status !== "finished" || !row.direction || row[row.rankedBy][0] === null) continue;
      const key = JSON.stringify([row.script, row.parent, row.metric[0]]);
      if (!groups.get(key)?.push(row)) groups.set(key, [row]);
    }
    /** @param {Row} row */
    const score = (row) => Number(row[row.rankedBy][0]) * (row.direction === "max" ? 1 : -1);
    const sound = [...groups.values()]
      .filter((group) => group.length > 1)
      .map((group) => group.filter((row) => !row.findings.some(([severity]) => severity === "error")))
      .filter((group) => group.length);
    return new Set(sound.map((group) => group.reduce((best, row) => (score(row) > score(best) ? row : best)).id));
  }

  return { fixed, sortKey, leaders };
})();
