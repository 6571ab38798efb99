// Paints the timeline: live memory above, a lane for each phase and thread below. Points that share
// a pixel column show their range. Where marks would crowd, each stands for the worst near it.

const CHART = {right: 12, top: 26, plot: 170, gap: 8, lane: 16, axis: 22, mark: 11};
const MOST_MARKS_UNMERGED = 150;

class Chart {
  constructor(canvas) {
    this.canvas = canvas;
    this.pen = canvas.getContext("2d");
  }

  // The left edge of a point; fractions are allowed.
  x(point) {
    return this.left + (point - this.from) * this.width / (this.to - this.from);
  }

  y(bytes) {
    return CHART.top + CHART.plot * (1 - bytes / this.ceiling);
  }

  pointAt(x) {
    const point = this.from + (x - this.left) * (this.to - this.from) / this.width;
    return clamp(Math.floor(point), this.from, this.to - 1);
  }

  // Shows the points from `from` up to, and without, `to`.
  paint(selection, scale, from, to) {
    const {run} = selection;
    Object.assign(this, {selection, run, from, to});
    this.lanesTop = CHART.top + CHART.plot + CHART.gap;
    this.bottom = this.lanesTop + run.lanes.length * CHART.lane;
    this.resize();
    this.peak = from;
    for (let point = from; point < to; point++) {
      if (run.points[point][LIVE] > run.points[this.peak][LIVE]) this.peak = point;
    }
    this.ceiling = Math.max(4, run.points[this.peak][LIVE]);
    this.paintAxes();
    this.paintMemory();
    this.paintMarks(scale);
  }

  resize() {
    const {canvas, pen} = this;
    const height = this.bottom + CHART.axis;
    canvas.style.height = `${height}px`;
    canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
    canvas.height = Math.round(height * devicePixelRatio);
    pen.scale(devicePixelRatio, devicePixelRatio);
    const style = getComputedStyle(canvas);
    const colours = {};
    this.colour = (name) => colours[name] ??= style.getPropertyValue(`--${name}`);
    pen.font = `11px ${style.fontFamily}`;
    pen.textBaseline = "middle";
    const widths = this.run.lanes.map((lane) => pen.measureText(laneName(lane)).width);
    this.left = Math.ceil(Math.max(60, ...widths)) + 12;
    this.width = Math.max(1, canvas.clientWidth - this.left - CHART.right);
  }

  box(colour, x, y, width, height, alpha = 1) {
    this.pen.globalAlpha = alpha;
    this.pen.fillStyle = this.colour(colour);
    this.pen.fillRect(x, y, width, height);
    this.pen.globalAlpha = 1;
  }

  label(text, x, y, align) {
    this.pen.fillStyle = this.colour("soft");
    this.pen.textAlign = align;
    this.pen.fillText(text, x, y);
  }

  paintAxes() {
    const {left, width, from, to} = this;
    const bytesApart = 2 ** Math.ceil(Math.log2(this.ceiling / 5));
    for (let bytes = 0; bytes <= this.ceiling; bytes += bytesApart) {
      this.box("line", left, Math.round(this.y(bytes)), width, 1);
      this.label(sized(bytes), left - 10, this.y(bytes), "right");
    }
    this.label("findings", left - 10, 8, "right");
    this.run.lanes.forEach((lane, index) => {
      const top = this.lanesTop + index * CHART.lane;
      this.box("well", left, top, width, CHART.lane - 4);
      this.label(laneName(lane), left - 10, top + CHART.lane / 2 - 2, "right");
    });
    const least = Math.max(1, (to - from) * 90 / width);
    const power = 10 ** Math.floor(Math.log10(least));
    const apart = power * [1, 2, 5, 10].find((factor) => factor * power >= least);
    this.label("point", left - 10, this.bottom + 11, "right");
    for (let nth = Math.ceil((from + 1) / apart) * apart; nth <= to; nth += apart) {
      const x = this.x(nth - 0.5);
      this.box("edge", Math.round(x), this.bottom - 3, 1, 5);
      this.label(grouped(nth), x, this.bottom + 11, x > left + width - 20 ? "right" : "center");
    }
  }

  // Calls `visit(first, end)` for consecutive stretches of points at least `pixels` wide.
  eachStretch(pixels, visit) {
    const {from, to} = this;
    const stretches = clamp(Math.floor(this.width / pixels), 1, to - from);
    const edge = (index) => from + Math.floor(index * (to - from) / stretches);
    for (let index = 0; index < stretches; index++) visit(edge(index), edge(index + 1));
  }

  paintMemory() {
    const {points, places, lanes} = this.run;
    const {passes} = this.selection;
    const outline = new Path2D();
    const [ABSENT, FILTERED_OUT, PASSING] = [0, 1, 2];
    const strengths = new Uint8Array(lanes.length);
    this.eachStretch(1, (first, end) => {
      let peak = first;
      let least = Infinity;
      strengths.fill(ABSENT);
      for (let point = first; point < end; point++) {
        const {lane} = places[points[point][PLACE]];
        strengths[lane] = Math.max(strengths[lane], passes[point] ? PASSING : FILTERED_OUT);
        if (points[point][LIVE] > points[peak][LIVE]) peak = point;
        least = Math.min(least, points[point][LIVE]);
      }
      const x = Math.round(this.x(first));
      const width = Math.round(this.x(end)) - x;
      const y = this.y(points[peak][LIVE]);
      const {phase, lane} = places[points[peak][PLACE]];
      const alpha = strengths[lane] === PASSING ? 0.33 : 0.07;
      for (const top of [y, this.y(least)]) this.box(phase, x, top, width, this.y(0) - top, alpha);
      outline.lineTo(x, y);
      outline.lineTo(x + width, y);
      strengths.forEach((strength, index) => {
        if (strength === ABSENT) return;
        this.box(lanes[index].phase, x, this.lanesTop + index * CHART.lane, width, CHART.lane - 4,
                 strength === PASSING ? 1 : 0.22);
      });
    });
    this.pen.strokeStyle = this.colour("edge");
    this.pen.lineWidth = 1;
    this.pen.stroke(outline);
  }

  paintMarks(scale) {
    const {ranks} = this.selection;
    const height = (point) => this.y(this.run.points[point][LIVE]);
    const flagged = this.worstPoints(ranks.finding, CHART.mark);
    for (const point of flagged) {
      const mark = SCALES.finding[ranks.finding[point] - 1];
      this.box(mark.colour, Math.floor(this.x(point + 0.5)), 12, 1, height(point) - 12, 0.4);
      this.paintMark(mark, this.x(point + 0.5) + 3, 8);
    }
    const tried = ranks[scale].subarray(this.from, this.to).filter(Boolean).length;
    const marked = this.worstPoints(ranks[scale], tried > MOST_MARKS_UNMERGED ? CHART.mark : 1);
    for (const point of marked) {
      this.paintMark(SCALES[scale][ranks[scale][point] - 1], this.x(point + 0.5), height(point));
    }
    // Under the pointer, a point that is drawn wins over its hidden neighbours.
    this.drawn = [...marked, ...flagged];
  }

  // The point of the highest rank in each stretch, in the order of painting: the worst goes on top.
  worstPoints(ranks, pixels) {
    const {points} = this.run;
    const {finding} = this.selection.ranks;
    const compare = (a, b) =>
        ranks[a] - ranks[b] || finding[a] - finding[b] || points[a][LIVE] - points[b][LIVE];
    const found = [];
    this.eachStretch(pixels, (first, end) => {
      let worst = first;
      for (let point = first; point < end; point++) if (compare(point, worst) > 0) worst = point;
      if (ranks[worst] > 0) found.push(worst);
    });
    return found.sort(compare);
  }

  paintMark(mark, x, y) {
    const {pen} = this;
    const path = new Path2D(SHAPES[mark.shape]);
    pen.save();
    pen.translate(x, y);
    pen.scale(0.9, 0.9);
    pen.lineWidth = 1.8;
    pen.strokeStyle = this.colour(mark.hollow ? mark.colour : "card");
    pen.fillStyle = this.colour(mark.hollow ? "card" : mark.colour);
    pen.stroke(path);
    pen.fill(path);
    if (mark.hollow) pen.stroke(path);
    pen.restore();
  }

  pointNear(x) {
    const distance = (point) => Math.abs(this.x(point + 0.5) - x);
    const near = this.drawn.filter((point) => distance(point) <= CHART.mark / 2);
    return near.sort((a, b) => distance(a) - distance(b))[0] ?? this.pointAt(x);
  }
}

const laneName = (lane) => joined(lane.phase, lane.thread);
