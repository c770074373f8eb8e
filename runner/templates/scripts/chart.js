// A chart's controls and pointer: hover values, drag to zoom, a log switch, smoothing, and steps or time.
runner.widgets.chart = (host) => {
  const { element } = runner;
  const MOST_TIP_LINES = 12;
  const view = { log: null, byTime: false, smoothing: 0, zoom: null };
  let [data, drawn, dragFrom, playerStep, keyPixel] = [null, null, null, null, 0];

  const overlay = (className) => element("div", { className, hidden: true });
  const [cursor, hover, selection, tip] = ["cursor", "hover", "selection", "tip"].map(overlay);
  const area = element("div", { className: "plot", tabIndex: 0, role: "img" }, element("span"), cursor, hover, selection, tip);
  const change = (apply) => (event) => {
    apply(event);
    draw();
  };
  const button = (label, apply) => element("button", { type: "button", onclick: change(apply) }, label);
  const log = button("log", () => (view.log = !isLog()));
  const time = button("time", () => Object.assign(view, { byTime: !view.byTime, zoom: null }));
  const reset = button("reset zoom", () => (view.zoom = null));
  const smooth = element("input", { type: "range", min: 0, max: 0.99, step: 0.01, value: 0 });
  smooth.oninput = change(() => (view.smoothing = Number(smooth.value)));
  const axis = element("span", { style: "margin-left:auto" });
  const legend = element("div", { className: "legend" });
  host.append(legend, area, element("div", { className: "controls" }, log, time, element("label", {}, "smooth", smooth), reset, axis));

  const isLog = () => view.log ?? data.log;
  const swatch = (line) => element("i", { className: "swatch", style: `background:${line.colour}` });

  function draw() {
    if (!data || !area.clientWidth) return;
    drawn = runner.plot(data, { ...view, log: isLog() }, { width: area.clientWidth, height: area.clientHeight });
    area.firstChild.replaceWith(drawn.svg);
    [log.ariaPressed, time.ariaPressed, reset.hidden] = [isLog(), view.byTime, !view.zoom];
    axis.textContent = view.byTime || data.axis === "seconds" ? "time" : data.axis;
    placeCursor();
  }

  function nearest(xs, value) {
    return xs.reduce((best, x, index) => (Math.abs(x - value) < Math.abs(xs[best] - value) ? index : best), 0);
  }

  function placeCursor() {
    const line = drawn?.lines.findLast((each) => each.x.length);
    const follows = line && playerStep !== null && data.followsPlayer;
    const at = follows && (view.byTime ? line.t[nearest(line.x, playerStep)] : playerStep);
    cursor.hidden = !follows || at < drawn.x.low || at > drawn.x.high;
    if (!cursor.hidden) cursor.style.left = `${drawn.x.at(at)}px`;
  }

  function showValues(pixel) {
    const wanted = drawn.x.valueAt(pixel);
    const found = drawn.lines
      .map((line) => ({ ...line, ...line.smooth }))
      .filter((line) => line.xs.length)
      .map((line) => ({ line, index: nearest(line.xs, wanted) }));
    if (!found.length) return;
    const places = found.map(({ line, index }) => line.xs[index]);
    const at = places[nearest(places, wanted)];
    const rows = found.slice(0, MOST_TIP_LINES).map(({ line, index }) => {
      const elsewhere = line.xs[index] === at ? "" : ` at ${drawn.spellX(line.xs[index])}`;
      return element("div", {}, swatch(line), `${line.label} `, element("b", {}, drawn.spellY(line.y[index])), elsewhere);
    });
    const band = view.byTime ? null : data.bands.find(([start, end]) => start <= at && at <= end);
    tip.replaceChildren(`${axis.textContent} ${drawn.spellX(at)}${band ? `, ${band[2]}` : ""}`, ...rows);
    const left = drawn.x.at(at);
    const isLate = left > area.clientWidth / 2;
    Object.assign(tip.style, isLate ? { left: "", right: `${area.clientWidth - left + 8}px` } : { left: `${left + 8}px`, right: "" });
    hover.style.left = `${left}px`;
    tip.hidden = hover.hidden = false;
  }

  const pixelOf = (event) => event.clientX - area.getBoundingClientRect().left;
  area.onpointerdown = (event) => {
    dragFrom = pixelOf(event);
    area.setPointerCapture(event.pointerId);
    showValues(dragFrom);
  };
  area.onpointermove = (event) => {
    const pixel = pixelOf(event);
    showValues(pixel);
    selection.hidden = dragFrom === null;
    Object.assign(selection.style, { left: `${Math.min(pixel, dragFrom)}px`, width: `${Math.abs(pixel - dragFrom)}px` });
  };
  area.onpointerup = area.onpointercancel = change((event) => {
    const pixels = [dragFrom, pixelOf(event)].sort((one, other) => one - other);
    if (event.type === "pointerup" && dragFrom !== null && pixels[1] - pixels[0] > 6) view.zoom = pixels.map(drawn.x.valueAt);
    [dragFrom, selection.hidden] = [null, true];
  });
  area.onpointerleave = area.onblur = () => (tip.hidden = hover.hidden = true);
  area.ondblclick = change(() => (view.zoom = null));
  area.onkeydown = (event) => {
    const move = { ArrowLeft: -8, ArrowRight: 8 }[event.key];
    if (!move) return;
    event.preventDefault();
    keyPixel = Math.min(Math.max(keyPixel + move, drawn.x.at(drawn.x.low)), drawn.x.at(drawn.x.high));
    showValues(keyPixel);
  };
  document.addEventListener("player-step", (event) => {
    playerStep = event.detail;
    placeCursor();
  });
  new ResizeObserver(draw).observe(area);

  return {
    update(newer) {
      data = newer;
      const named = data.lines.filter((line) => !line.faint);
      area.ariaLabel = `Chart of ${named.map((line) => line.label).join(", ")}. The arrow keys read its values.`;
      legend.replaceChildren(...(named.length > 1 ? named : []).map((line) => element("span", {}, swatch(line), line.label)));
      time.hidden = !data.hasTime;
      draw();
    },
  };
};
