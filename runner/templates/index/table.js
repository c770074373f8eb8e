// Draws one row of the index.
runner.table = (() => {
  const { element } = runner;
  const MOST_PARAMETERS = 6;
  const cell = (className, ...children) => element("td", { className }, ...children.filter(Boolean));
  const star = (text) => element("b", { className: "leader", title: "The best of this script's finished runs" }, text);

  function localTime(seconds) {
    const date = new Date(seconds * 1000);
    return new Date(date - date.getTimezoneOffset() * 60000).toISOString().slice(0, 16).replace("T", " ");
  }

  function spark(points, [width, height]) {
    const [svg, line] = ["svg", "polyline"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
    svg.setAttribute("viewBox", `-1 -1 ${width + 2} ${height + 2}`);
    svg.ariaHidden = true;
    line.setAttribute("points", points);
    svg.append(line);
    return svg;
  }

  function differences(row, actions) {
    const chips = row.params.slice(0, MOST_PARAMETERS).map(([name, value]) => element("span", { className: "setting" }, `${name}=`, element("b", {}, value)));
    const rest = row.params.slice(MOST_PARAMETERS).map((pair) => pair.join("="));
    if (rest.length) chips.push(element("small", { title: rest.join("\n") }, `and ${rest.length + row.moreParams} more`));
    if (row.changedSince) {
      const href = actions.comparisonOf([row.changedSince, row.id]);
      chips.push(element("a", { className: "changed", href, title: "Compare with the run before" }, "code changed"));
    }
    return chips.flatMap((chip) => [chip, " "]);
  }

  function name({ row, children, isOpen }, actions) {
    const label = `${isOpen ? "▾" : "▸"} ${children.toLocaleString("en")} ${children === 1 ? "run" : "runs"}`;
    const made = cell(
      "name",
      row.link ? element("a", { href: row.link }, row.name) : element("span", { title: "It has no report yet: runner render makes one" }, row.name),
      children && element("button", { type: "button", ariaExpanded: isOpen, onclick: () => actions.flip(row.id) }, label),
      row.id !== row.name && element("small", {}, row.id),
      row.cause && element("p", { className: "why", title: row.cause }, row.cause),
      ...row.findings.map(([severity, , message]) => element("p", { className: `why ${severity}`, title: message }, message)),
    );
    made.style.setProperty("--depth", row.depth);
    return made;
  }

  function draw(shown, actions) {
    const { row, isLeader } = shown;
    const onchange = (event) => actions.tick(row.id, event.target.checked);
    const picture = row.picture && element("img", { loading: "lazy", src: row.picture, alt: `Latest picture of ${row.name}` });
    const made = element(
      "tr",
      {},
      cell("tick", row.dossier && element("input", { type: "checkbox", ariaLabel: `Compare ${row.id}`, onchange })),
      cell("state", element("span", { className: `status ${row.status}` }, row.status)),
      name(shown, actions),
      cell("started", element("time", { title: `${row.started[1]} UTC` }, localTime(row.started[0]))),
      cell("params", ...differences(row, actions)),
      ...actions.columns.map(({ name, isNumber }) => cell(`${name}${isNumber ? " number" : ""}`, isLeader && name === row.rankedBy ? star(row[name][1]) : row[name][1])),
      cell("spark", row.spark && spark(row.spark, actions.spark)),
      cell("picture", picture && element("a", { href: row.link ?? row.picture, tabIndex: -1 }, picture)),
    );
    made.dataset.id = row.id;
    return made;
  }

  return { draw };
})();
