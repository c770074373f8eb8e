// How one run's code differs from another's: the script, its local modules and config files, and other uncommitted changes.
runner.sourceChanges = (() => {
  const { element } = runner;
  const MOST_LINES = 3000;
  const MOST_OPEN_LINES = 300;

  function listing(title, lines, isOpen = lines.length <= MOST_OPEN_LINES) {
    const count = (sign) => lines.filter((line) => line.sign === sign).length;
    const rows = lines.slice(0, MOST_LINES).map(({ sign, text, number }) => {
      const row = element({ "+": "ins", "-": "del" }[sign] ?? "span", {}, `${sign} ${text}\n`);
      row.dataset.line = number;
      return row;
    });
    if (lines.length > MOST_LINES) rows.push(element("span", {}, `… and ${lines.length - MOST_LINES} more lines`));
    const summary = element("summary", {}, element("code", {}, title), ` +${count("+")} −${count("-")}`);
    return element("details", { className: "diff", open: isOpen }, summary, element("pre", { tabIndex: 0 }, element("code", {}, ...rows)));
  }

  function file(old, fresh, base, run) {
    const name = old && fresh && old.file !== fresh.file ? `${old.file} → ${fresh.file}` : (fresh ?? old).file;
    if (old && fresh && (old.text !== null && fresh.text !== null ? old.text === fresh.text : old.digest === fresh.digest)) return [];
    if (old?.text === null || fresh?.text === null) return [element("p", { className: "hint" }, `${name} differs, but a copy of it is missing or too large to show.`)];
    const title = old && fresh ? name : `${name}, ${(old ?? fresh).role === "config" ? "read" : "imported"} only by ${(old ? base : run).label}`;
    return [listing(title, runner.diff(old?.text ?? "", fresh?.text ?? ""), old && fresh ? undefined : false)];
  }

  // Of files that the runs didn't import, such as settings, there is only each run's diff from its commit.
  function patches(base, run) {
    const isShown = (name) => [base, run].every((each) => each.sources.some((source) => source.file === name));
    return [[base, run], [run, base]].flatMap(([one, other]) => {
      const others = new Map(other.patches);
      return one.patches
        .filter(([name, text]) => others.get(name) !== text && !isShown(name))
        .map(([name, text]) => {
          const lines = text.trimEnd().split("\n").map((line) => (/^[-+ ]/.test(line) ? { sign: line[0], text: line.slice(1) } : { sign: " ", text: line }));
          return listing(`${name}, uncommitted in ${one.label}`, lines.map((line) => ({ ...line, number: "" })));
        });
    });
  }

  // The two scripts are a pair whatever their names, since people copy a script to change it. So are two config files
  // of which each run read one.
  return function sourceChanges(base, run) {
    const unmatched = (one, other) => one.sources.filter((source) => source.role === "config" && !other.sources.some((each) => each.file === source.file));
    const lone = [unmatched(base, run), unmatched(run, base)];
    const swapped = lone.every((configs) => configs.length === 1) ? lone.flat() : [];
    const key = (source, index) => (swapped.includes(source) ? "/" : index || source.role === "config" ? source.file : "");
    const [old, fresh] = [base, run].map((each) => new Map(each.sources.map((source, index) => [key(source, index), source])));
    const files = [...new Set([...old.keys(), ...fresh.keys()])].flatMap((name) => file(old.get(name), fresh.get(name), base, run));
    return [...files, ...patches(base, run)];
  };
})();
