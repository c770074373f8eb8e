// Sets runs' dossiers side by side. The index and the file of `runner compare` both show this.
runner.compare = (() => {
  const { element } = runner;
  const hint = (text) => element("p", { className: "hint" }, text);
  const section = (id, title, ...parts) => element("section", { id }, element("h2", {}, title), ...parts);
  const tag = (run) => element("span", { className: "tag", title: run.id }, element("i", { className: "swatch", style: `background:${run.colour}` }), run.label);
  const widget = (name, data) => {
    const host = element("div", {}, element("script", { type: "application/json" }, JSON.stringify(data)));
    host.dataset.widget = name;
    return host;
  };

  // Gives [key, what each run has for it] for every key that any run has, in the order first met.
  function joined(runs, entriesOf) {
    const maps = runs.map((run) => new Map(entriesOf(run)));
    return [...new Set(maps.flatMap((map) => [...map.keys()]))].map((key) => [key, maps.map((map) => map.get(key))]);
  }

  const differs = ([, values]) => values.some((value) => value !== values[0]);

  function table(runs, rows, className = "") {
    const head = element("tr", {}, element("td"), ...runs.map((run) => element("th", { scope: "col" }, tag(run))));
    const line = ([name, cells]) => element("tr", {}, element("th", { scope: "row" }, name), ...cells.map((cell) => element("td", {}, cell ?? "–")));
    return element("div", { className: "wide" }, element("table", { className }, element("thead", {}, head), element("tbody", {}, ...rows.map(line))));
  }

  // A name that several runs share is told apart by the parameters that differ, or else by the id.
  function labelled(dossiers, colours) {
    const settings = joined(dossiers, (run) => run.params).filter(differs);
    const isOneName = dossiers.every((run) => run.name === dossiers[0].name);
    const candidates = [
      (run) => run.name,
      (run, index) => {
        const own = settings.filter(([, values]) => values[index] !== undefined).map(([name, values]) => `${name}=${values[index]}`);
        return [...(isOneName && own.length ? [] : [run.name]), ...own].join(" ");
      },
      (run) => run.id,
    ].map((name) => dossiers.map(name));
    const labels = candidates.find((names) => new Set(names).size === names.length && names.every((name) => name.length <= 44)) ?? candidates.at(-1);
    return dossiers.map((run, index) => ({ ...run, label: labels[index], colour: colours[index % colours.length] }));
  }

  function overview(runs) {
    const facts = ["started", "duration", "command", "commit", "cause"].map((name) => [name, runs.map((run) => run[name] || undefined)]);
    return table(runs, [
      ["run", runs.map((run) => (run.link ? element("a", { href: run.link }, run.id) : run.id))],
      ["status", runs.map((run) => element("span", { className: `status ${run.status}` }, run.status))],
      ...facts.filter(([, values]) => values.some(Boolean)),
    ]);
  }

  function differences(runs, noun, entriesOf) {
    const rows = joined(runs, entriesOf);
    const same = rows.filter((row) => !differs(row));
    if (same.length === rows.length) return [hint(rows.length ? `The ${noun} are the same.` : `These runs recorded no ${noun}.`)];
    const rest = element("details", {}, element("summary", {}, `${same.length} the same`), table(runs, same, "values"));
    return [table(runs, rows.filter(differs), "values differing"), ...(same.length ? [rest] : [])];
  }

  function parameters(runs) {
    const entriesOf = (run) => [...run.params, ...(run.conditions ?? [])];
    const hasSecrets = runs.some((run) => entriesOf(run).some(([, value]) => value.includes("[masked]")));
    return [...differences(runs, "parameters", entriesOf), ...(hasSecrets ? [hint("Masked values aren't compared.")] : [])];
  }

  function charts(runs) {
    return joined(runs, (run) => run.curves.map((curve) => [`${curve.axis}\n${curve.name}`, curve])).map(([, curves]) => {
      const present = curves.filter(Boolean);
      const lines = curves.flatMap((curve, index) => (curve ? [{ ...curve.lines[0], label: runs[index].label, colour: runs[index].colour }] : []));
      const log = present.some((curve) => curve.log) && lines.every((line) => line.y.every((value) => value === null || value > 0));
      // A line that is alone on its chart gets no legend.
      const caption = element("figcaption", {}, element("b", {}, present[0].name), lines.length > 1 ? "" : tag(runs[curves.indexOf(present[0])]));
      const data = { ...present[0], lines, log, marks: present.flatMap((curve) => curve.marks) };
      return element("figure", { className: "chart card" }, caption, widget("chart", data));
    });
  }

  function readings(runs) {
    return joined(runs, (run) => run.metrics.map((metric) => [metric.name, metric])).map(([name, metrics]) => {
      const bests = metrics.filter((metric) => metric?.best);
      const winner = bests.length > 1 && Math[bests[0].direction](...bests.map((metric) => metric.best[0]));
      const cell = ({ last, best, count }) => {
        const mark = (text) => (best?.[0] === winner ? element("b", { className: "winner" }, text) : text);
        return element("span", {}, ...(best && count > 1 ? [last, element("small", {}, " best ", mark(best[1]), ` at ${best[2]}`)] : [mark(last)]));
      };
      return [name, metrics.map((metric) => metric && cell(metric))];
    });
  }

  function player(runs) {
    const tracks = joined(runs, (run) => run.tracks.map((track) => [track.name, track]));
    const named = tracks.flatMap(([name, found]) =>
      found.flatMap((track, index) => (track ? [{ ...track, name: tracks.length > 1 ? `${runs[index].label}: ${name}` : runs[index].label }] : [])),
    );
    return named.length ? [element("div", { className: "player card" }, widget("player", { tracks: named }))] : [];
  }

  function blockTimes(runs) {
    const longest = Math.max(...runs.flatMap((run) => run.blocks.map((block) => block.seconds)), 1e-3);
    return joined(runs, (run) => run.blocks.map((block) => [block.key, block])).map(([, blocks]) => {
      const { title, depth } = blocks.find(Boolean);
      const cell = (block, index) => {
        const style = `--share:${(100 * block.seconds) / longest}%;--colour:${runs[index].colour}`;
        const text = block.status === "not-run" ? "not run" : block.status === "ok" ? block.duration : `${block.duration}, ${block.status}`;
        return element("span", { className: "bar", style }, text);
      };
      return [element("span", { style: `margin-left:${depth}em` }, title), blocks.map((block, index) => block && cell(block, index))];
    });
  }

  function code(runs) {
    const changes = element("div");
    const choice = element("select", { onchange: show }, ...runs.map((run) => element("option", {}, run.label)));
    function show() {
      const base = runs[choice.selectedIndex];
      const parts = runs.filter((run) => run !== base).flatMap((run) => {
        const found = runner.sourceChanges(base, run);
        const same = base.sources.length ? "The script, its modules and its config files are the same. Other committed files aren't compared." : "These runs recorded no source.";
        return [element("h3", {}, tag(base), " → ", tag(run)), ...(found.length ? found : [hint(same)])];
      });
      changes.replaceChildren(...parts);
    }
    show();
    return [element("label", { className: "hint" }, "Changes from ", choice), changes];
  }

  return function compare(host, dossiers, colours) {
    const runs = labelled(dossiers, colours);
    const [curves, metrics, timelines, blocks] = [charts, readings, player, blockTimes].map((part) => part(runs));
    const limits = runs.filter((run) => run.only.length).map((run) => hint(`Of ${run.label}, this page has only ${run.only.join("; ")}.`));
    const parts = [
      element("h1", {}, `${runs.length} ${runs.length === 1 ? "run" : "runs"} compared`),
      overview(runs),
      section("parameters", "Parameters that differ", ...parameters(runs)),
      curves.length && section("curves", "Curves", element("div", { className: "charts" }, ...curves)),
      timelines.length && section("timelines", "Timelines", ...timelines),
      metrics.length && section("metrics", "Last and best values", table(runs, metrics)),
      section("code", "Code", ...code(runs)),
      blocks.length && section("blocks", "Block times", table(runs, blocks)),
      section("packages", "Packages that differ", ...differences(runs, "package versions", (run) => run.packages)),
      section("machine", "Machine", ...differences(runs, "facts about the machine", (run) => run.system)),
      limits.length && section("limits", "Left out", ...limits),
    ];
    host.replaceChildren(...parts.filter(Boolean));
    runner.mount();
  };
})();
