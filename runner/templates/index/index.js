// The index's controls, its state in the address, and how it follows the folder and opens a comparison.
runner.index = (settings, first) => {
  const { element } = runner;
  const PAGE = 100;
  const columns = [...runner.columns.fixed, ...settings.columns];
  const [list, comparison, start] = ["list", "comparison", "start"].map((id) => document.getElementById(id));
  let [data, state, most, drawn, compared] = [first, null, PAGE, new Map(), ""];
  // Once news has come, its age is counted on this machine's clock, which may differ from the writer's.
  let heard = Math.min(Date.now(), first.written * 1000);

  function readAddress() {
    const query = new URLSearchParams(location.hash.slice(1));
    const sort = query.get("sort") ?? "";
    const column = sort.replace(/^-/, "");
    return {
      text: query.get("q") ?? "",
      status: query.get("status") ?? "",
      sort: columns.some(({ name }) => name === column) ? column : "",
      descending: sort.startsWith("-"),
      flipped: new Set(query.getAll("flip")),
      ticked: new Set(query.getAll("run")),
      comparing: query.get("view") === "compare",
    };
  }

  function address({ text, status, sort, descending, flipped, ticked, comparing }) {
    const pairs = [["q", text], ["status", status], ["sort", sort && (descending ? "-" : "") + sort], ["view", comparing && "compare"]];
    const lists = [...[...flipped].map((id) => ["flip", id]), ...[...ticked].map((id) => ["run", id])];
    return `#${new URLSearchParams([...pairs.filter(([, value]) => value), ...lists])}`;
  }

  function change(changes) {
    Object.assign(state, changes);
    history.replaceState(null, "", address(state));
    draw();
  }

  function including(set, id, isIn) {
    set[isIn ? "add" : "delete"](id);
    return set;
  }

  const actions = {
    spark: settings.spark,
    columns: settings.columns,
    tick: (id, isTicked) => change({ ticked: including(state.ticked, id, isTicked) }),
    flip(id) {
      change({ flipped: including(state.flipped, id, !state.flipped.has(id)) });
      drawn.get(id).node.querySelector("button").focus();
    },
    comparisonOf: (ids) => address({ ...state, ticked: ids, comparing: true }),
  };

  // A first click puts the newest, the longest or the best on top.
  function sortBy(column) {
    const rising = [...drawn.values()].filter(({ row }) => !row.depth).reduce((sum, { row }) => sum + ({ max: 1, min: -1 }[row.direction] ?? 0), 0) > 0;
    const isDescending = ["last", "best"].includes(column) ? rising : column === "started" || columns.some(({ name, isNumber }) => isNumber && name === column);
    const [current, descending] = state.sort ? [state.sort, state.descending] : ["started", true];
    change({ sort: column, descending: column === current ? !descending : isDescending });
  }

  const search = element("input", { type: "search", placeholder: "Filter by name, parameter or error", ariaLabel: "Filter" });
  search.oninput = () => change({ text: search.value });
  const status = element("select", { ariaLabel: "Status", onchange: () => change({ status: status.value }) });
  const compare = element("button", { type: "button", id: "compare", onclick: () => (location.hash = actions.comparisonOf(state.ticked)) });
  const clear = element("button", { type: "button", onclick: () => change({ ticked: new Set() }) }, "Clear");
  const headings = columns.map(({ name, heading, isNumber }) =>
    element("th", { className: isNumber ? "number" : "", scope: "col" }, element("button", { type: "button", onclick: () => sortBy(name) }, heading)),
  );
  const blank = (ariaLabel) => element("th", { ariaLabel });
  const body = element("tbody");
  const none = element("p", { className: "hint" }, "No run matches.");
  const more = element("button", { type: "button", id: "more", onclick: showMore });
  const runs = document.getElementById("runs");
  runs.append(
    element("div", { className: "controls" }, search, status, compare, clear),
    element("table", { className: "runs" }, element("thead", {}, element("tr", {}, blank("Compare"), ...headings, blank("Curve"), blank("Picture"))), body),
    none,
    more,
  );

  function showMore() {
    most += PAGE;
    draw();
  }

  function drawControls() {
    const counts = new Map(state.status ? [[state.status, 0]] : []);
    for (const row of data.rows) counts.set(row.status, (counts.get(row.status) ?? 0) + 1);
    const options = [["", data.rows.length], ...[...counts].sort()].map(([value, count]) =>
      element("option", { value }, `${value || "all"} (${count.toLocaleString("en")})`),
    );
    if (status.textContent !== options.map((option) => option.text).join("")) status.replaceChildren(...options);
    status.value = state.status;
    if (search.value !== state.text) search.value = state.text;
    compare.disabled = state.ticked.size < 2;
    compare.textContent = compare.disabled ? "Tick runs to compare" : `Compare ${state.ticked.size} runs`;
    clear.hidden = !state.ticked.size;
    columns.forEach(({ name: column }, index) => {
      const order = state.sort && !state.descending ? "ascending" : "descending";
      headings[index].ariaSort = column === (state.sort || "started") ? order : null;
    });
  }

  // Only the first rows are drawn, and one that hasn't changed keeps its node, and so the reader's focus.
  function draw() {
    [start.hidden, runs.hidden] = [data.rows.length > 0, !data.rows.length];
    drawControls();
    const arranged = runner.order.arrange(data.rows, state);
    const leaders = runner.columns.leaders(data.rows);
    const before = drawn;
    drawn = new Map();
    for (const each of arranged.slice(0, most)) {
      const shown = { ...each, isLeader: leaders.has(each.row.id) };
      const look = JSON.stringify([shown, each.row.changedSince && actions.comparisonOf([])], (key, value) => (key === "text" ? undefined : value));
      const old = before.get(each.row.id);
      drawn.set(each.row.id, { look, row: each.row, node: old?.look === look ? old.node : runner.table.draw(shown, actions) });
    }
    for (const [id, { node }] of before) if (drawn.get(id)?.node !== node) node.remove();
    let next = body.firstChild;
    for (const [id, { node }] of drawn) {
      if (node === next) next = next.nextSibling;
      else body.insertBefore(node, next);
      for (const box of node.querySelectorAll("input")) box.checked = state.ticked.has(id);
    }
    [none.hidden, more.hidden] = [arranged.length > 0, arranged.length <= most];
    more.textContent = `Show more (${(arranged.length - most).toLocaleString("en")} left)`;
  }

  async function openComparison() {
    const ids = [...state.ticked];
    const key = (compared = JSON.stringify(ids));
    const found = new Map();
    runner.dossier = (dossier) => found.set(dossier.id, dossier);
    const rows = data.rows.filter((row) => state.ticked.has(row.id) && row.dossier);
    await Promise.all(rows.map((row) => runner.load(`${settings.folder}/${row.dossier}?${data.written}`)));
    if (key !== compared) return;
    const dossiers = rows.filter((row) => found.has(row.id)).map((row) => ({ ...found.get(row.id), status: row.status }));
    const problem = (id) => element("p", { className: "alert warning" }, `${id} can't be compared: it is gone, or the index needs `, element("code", {}, "runner render"), ".");
    const host = element("div");
    comparison.replaceChildren(
      element("p", { className: "trail" }, element("a", { href: address({ ...state, comparing: false }) }, "All runs"), " › comparison"),
      ...ids.filter((id) => !found.has(id)).map(problem),
      host,
    );
    if (dossiers.length) runner.compare(host, dossiers.sort((one, other) => ids.indexOf(one.id) - ids.indexOf(other.id)), settings.colours);
    scrollTo(0, 0);
  }

  function navigate() {
    [state, compared] = [readAddress(), ""];
    [list.hidden, comparison.hidden] = [state.comparing, !state.comparing];
    document.title = state.comparing ? "Comparison" : "Runs";
    // A player that was left playing would go on loading frames. Its End key pauses it.
    comparison.querySelector("[data-widget=player]")?.dispatchEvent(new KeyboardEvent("keydown", { key: "End" }));
    comparison.replaceChildren();
    if (state.comparing) openComparison();
    else draw();
  }

  // Nobody rewrites the index for a run that was killed, so silence is the only sign of that.
  function markLost() {
    const quiet = Date.now() - heard > data.lostAfter * 1000 ? data.rows.filter((row) => row.status === "running") : [];
    for (const row of quiet) Object.assign(row, { status: "lost", cause: "Not heard from since this page was written", text: null });
    return quiet.length > 0;
  }

  async function poll() {
    let written = null;
    runner.news = (value) => (written = value);
    if (!document.hidden) await runner.load(`${settings.folder}/news.js?${Date.now()}`);
    const before = data;
    runner.rows = (newer) => newer.written !== data.written && ([data, heard] = [newer, Date.now()]);
    if (written !== null && written !== data.written) await runner.load(`${settings.folder}/rows.js?${written}`);
    if (((!document.hidden && markLost()) || data !== before) && !state.comparing) draw();
    const isRunning = data.rows.some((row) => row.status === "running");
    if (isRunning || written !== null || document.hidden) setTimeout(poll, isRunning ? 1000 : 3000);
  }

  addEventListener("hashchange", navigate);
  new IntersectionObserver(([entry]) => entry.isIntersecting && showMore(), { rootMargin: "600px" }).observe(more);
  markLost();
  navigate();
  setTimeout(poll, 1000);
};
