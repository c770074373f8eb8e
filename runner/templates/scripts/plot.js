// Draws a chart's data as SVG, for a given view: { log, byTime, smoothing, zoom }.
runner.plot = (() => {
  const LETTER_WIDTH = 7;
  const MARGIN = { right: 12, top: 8, bottom: 22 };

  function shape(tag, attributes, ...children) {
    const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
    made.append(...children);
    return made;
  }

  // An exponential moving average, without its bias towards zero at the start.
  function smoothed(values, weight) {
    let [average, mass] = [0, 0];
    return values.map((value) => {
      if (value === null) return null;
      average = average * weight + value * (1 - weight);
      mass = mass * weight + (1 - weight);
      return average / mass;
    });
  }

  function extent(values) {
    return values.reduce(([low, high], value) => [Math.min(low, value), Math.max(high, value)], [Infinity, -Infinity]);
  }

  // A value that can't be drawn breaks the line, as does a count that starts again.
  // The "h0" makes a dot of a point that stands alone.
  function path(xs, ys, x, y, isDrawn, dotted) {
    let joined = false;
    const steps = ys.map((value, index) => {
      const startsAgain = xs[index] < xs[index - 1] && xs[index] < xs[index + 1];
      const wasJoined = joined && !startsAgain;
      joined = isDrawn(value);
      if (!joined) return "";
      const place = `${x.at(xs[index]).toFixed(1)},${y.at(value).toFixed(1)}`;
      return wasJoined && !dotted ? `L${place}` : `M${place}h0`;
    });
    return steps.join("");
  }

  const yTicks = (y, box) => y.ticks(Math.max(3, box.height / 45));

  function axes(x, y, box, spellX, spellY, isWhole) {
    const across = yTicks(y, box).flatMap((tick) => [
      shape("line", { class: "grid", x1: box.left, x2: box.width - MARGIN.right, y1: y.at(tick), y2: y.at(tick) }),
      shape("text", { x: box.left - 6, y: y.at(tick) + 4, "text-anchor": "end" }, spellY(tick)),
    ]);
    const along = x
      .ticks(Math.max(2, box.width / 90))
      .filter((tick) => !isWhole || Number.isInteger(tick))
      .map((tick) => shape("text", { x: x.at(tick), y: box.height - 6, "text-anchor": "middle" }, spellX(tick)));
    return [...across, ...along];
  }

  function annotations(data, x, box) {
    const bottom = box.height - MARGIN.bottom;
    const bands = data.bands.flatMap(([start, end, label], index) => {
      const [left, right] = [x.at(Math.max(start, x.low)), x.at(Math.min(end, x.high))];
      if (right <= left) return [];
      const room = Math.floor((right - left - 6) / 6);
      const text = room < 4 ? "" : label.length > room ? `${label.slice(0, room - 1)}…` : label;
      const area = { x: left, width: right - left, y: MARGIN.top, height: bottom - MARGIN.top };
      return [shape("rect", { class: index % 2 ? "band odd" : "band", ...area }), shape("text", { x: left + 3, y: bottom - 4 }, text)];
    });
    const marks = data.marks.flatMap(([step, label]) => {
      const [at, isLate] = [x.at(step), x.at(step) > box.width / 2];
      return [
        shape("line", { class: "mark", x1: at, x2: at, y1: MARGIN.top, y2: bottom }),
        shape("text", { class: "mark", x: at + (isLate ? -4 : 4), y: 20, "text-anchor": isLate ? "end" : "start" }, `first ${label}`),
      ];
    });
    return [...bands, ...marks];
  }

  function curves(line, x, y, isDrawn) {
    const stroke = (kind, { xs, y: values }, dotted) =>
      shape("path", {
        class: `curve ${kind}`,
        stroke: line.colour,
        style: dotted ? "stroke-width:5" : "",
        d: path(xs, values, x, y, isDrawn, dotted),
      });
    if (line.scatter) return [stroke("", line, true)];
    const main = stroke(line.faint ? "faint" : "", line.smooth ?? line, false);
    if (line.smooth) return [stroke("raw", line, false), main];
    return line.y.length < 30 && !line.faint ? [main, stroke("", line, true)] : [main];
  }

  // Returns the picture, with its x scale and lines for the pointer to look things up in.
  return function plot(data, view, size) {
    const box = { width: size.width, height: size.height };
    const isDrawn = (value) => value !== null && (!view.log || value > 0);
    const lines = data.lines.map((line) => {
      const source = line.trend ?? line; // A thinned line has only extremes, whose average would mislead.
      const [xs, places] = [line, source].map((each) => (view.byTime ? each.t : each.x));
      const isSmoothed = view.smoothing && !line.scatter && source.y.length;
      return { ...line, xs, smooth: isSmoothed ? { xs: places, y: smoothed(source.y, view.smoothing) } : null };
    });
    const xs = lines.flatMap((line) => line.xs);
    const [low, high] = view.zoom ?? extent(xs);
    const inView = (line, index) => line.xs[index + 1] >= low || line.xs[index] >= low;
    const seen = lines.flatMap((line) =>
      line.y.filter((value, index) => isDrawn(value) && inView(line, index) && !(line.xs[index - 1] > high)),
    );
    const floor = data.unit && !view.log ? [0] : [];
    const y = runner.scales.scale(...extent([...floor, ...seen]), box.height - MARGIN.bottom, MARGIN.top + 4, view.log);
    const isTime = view.byTime || data.axis === "seconds";
    const [spellX, spellY] = [runner.scales.speller(isTime ? "seconds" : ""), runner.scales.speller(data.unit)];
    box.left = Math.max(50, 10 + LETTER_WIDTH * Math.max(...yTicks(y, box).map((tick) => spellY(tick).length)));
    const x = runner.scales.scale(low, high, box.left, box.width - MARGIN.right);
    // An inner svg clips its content to the plot's area.
    const area = [box.left - 3, 0, Math.max(0, box.width - box.left - MARGIN.right + 6), box.height];
    const clipped = shape(
      "svg",
      { x: area[0], y: 0, width: area[2], height: area[3], viewBox: area.join(" "), style: `width:${area[2]}px` },
      ...(view.byTime ? [] : annotations(data, x, box)),
      ...lines.flatMap((line) => curves(line, x, y, isDrawn)),
    );
    const isWhole = !isTime && xs.every(Number.isInteger);
    const svg = shape("svg", { "aria-hidden": true }, ...axes(x, y, box, spellX, spellY, isWhole), clipped);
    return { svg, x, lines, spellX, spellY };
  };
})();
