// Which rows the index shows, and in what order. Runs stay under their parent.
runner.order = (() => {
  const words = new Intl.Collator("en", { numeric: true }).compare;

  // Numbers by their value, so that 1e-05 comes before 0.001. A list by its first difference.
  function compare(one, other) {
    if (!Array.isArray(one)) return one - other || (Number.isNaN(one - other) ? words(one, other) : 0);
    for (let index = 0; index < Math.min(one.length, other.length); index++) {
      const order = compare(one[index], other[index]);
      if (order) return order;
    }
    return one.length - other.length;
  }

  // A run with no such value comes last, whichever way the rest go.
  function sorted(rows, { sort, descending }) {
    const keyed = rows.map((row) => [runner.columns.sortKey(row, sort), row]);
    keyed.sort(([one], [other]) => (one === null || other === null ? (one === null) - (other === null) : compare(one, other) * (descending ? -1 : 1)));
    return keyed.map(([, row]) => row);
  }

  function textOf(row) {
    const params = row.params.map(([name, value]) => `${name}=${value}`);
    return (row.text ??= [row.id, row.name, row.script, row.status, row.metric[1], row.cause, ...row.findings.map(([, kind]) => kind), ...params].join(" ").toLowerCase());
  }

  // Gives { row, children, isOpen } for each row to show. A parent is shown for the sake of a child that matches.
  function arrange(rows, state) {
    const wanted = state.text.toLowerCase().split(/\s+/).filter(Boolean);
    const isFiltered = wanted.length > 0 || state.status !== "";
    const matches = (row) => (!state.status || row.status === state.status) && wanted.every((word) => textOf(row).includes(word));
    const children = new Map();
    // A parent comes before its children, so going backwards settles them first.
    for (const row of rows.toReversed()) {
      if (!matches(row) && !children.has(row.id)) continue;
      if (!children.has(row.parent)) children.set(row.parent, []);
      children.get(row.parent).push(row);
    }
    const under = (id) => {
      const found = (children.get(id) ?? []).toReversed();
      return state.sort ? sorted(found, state) : found;
    };
    const shown = [];
    const waiting = under(null).reverse();
    while (waiting.length) {
      const row = waiting.pop();
      const count = children.get(row.id)?.length ?? 0;
      const isOpen = (isFiltered || count <= 8) !== state.flipped.has(row.id);
      shown.push({ row, children: count, isOpen });
      if (count && isOpen) waiting.push(...under(row.id).reverse());
    }
    return shown;
  }

  return { arrange };
})();
