// The timeline's window and cursor, under keyboard and pointer, and the words for the point there.

const FEWEST_POINTS = 8;
const TRIALS_READ_OUT = 4;

class Timeline {
  constructor(listTrialsAt) {
    this.listTrialsAt = listTrialsAt;
    this.frame = byId("timeline");
    this.chart = new Chart(this.frame.querySelector("canvas"));
    this.frame.onkeydown = (event) => this.press(event);
    this.followPointer();
    byId("zoom-in").onclick = () => this.zoom(0.5);
    byId("zoom-out").onclick = () => this.zoom(2);
    byId("zoom-all").onclick = () => this.look(0, this.length);
    byId("step").oninput = () => this.lookAtStep(byId("step").valueAsNumber);
    byId("colour").onchange = () => this.paint();
    addEventListener("resize", () => this.paint());
    matchMedia("(prefers-color-scheme: dark)").onchange = () => this.paint();
  }

  show(selection) {
    const {run} = selection;
    this.selection = selection;
    if (run !== this.run) {
      const length = run.points.length;
      Object.assign(this, {run, length, from: 0, to: length, cursor: null});
      const lastStep = run.points.reduce((last, row) => Math.max(last, row[STEP]), 0);
      Object.assign(byId("step"), {max: lastStep, value: ""});
      byId("step-choice").hidden = lastStep === 0;
      byId("colour-choice").hidden = !run.planned.some((trial) => trial.verdict);
      if (byId("colour-choice").hidden) byId("colour").value = "outcome";
      byId("timeline-body").hidden = byId("timeline-controls").hidden = length === 0;
    }
    this.paint();
  }

  paint() {
    const {from, to, length, chart} = this;
    if (length === 0) {
      fill(byId("window"), "This run has no points.");
      return;
    }
    const scale = byId("colour").value;
    chart.paint(this.selection, scale, from, to);
    const whole = counted(length, "point");
    fill(byId("window"), joined(
        to - from === length ? whole : `${grouped(from + 1)} to ${grouped(to)} of ${whole}`,
        `peak ${sized(this.run.points[chart.peak][LIVE])}`));
    fill(byId("legend"), element("span.soft", "Points in view:"),
         this.tally(scale), this.tally("finding"));
    if (byId("legend").children.length === 1) byId("legend").append("none");
    this.readOut(this.cursor);
  }

  tally(scale) {
    const counts = new Uint32Array(SCALES[scale].length + 1);
    for (const rank of this.selection.ranks[scale].subarray(this.from, this.to)) counts[rank]++;
    return SCALES[scale].map(
        (mark, index) => counts[index + 1] > 0 && tag(scale, mark.name, counts[index + 1]));
  }

  look(from, span, step = "") {
    span = clamp(Math.round(span), 1, this.length);
    this.from = clamp(Math.round(from), 0, this.length - span);
    this.to = this.from + span;
    byId("step").value = step;
    if (!this.inView(this.cursor)) this.cursor = null;
    this.paint();
  }

  lookAtStep(step) {
    const inStep = (row) => row[STEP] === step;
    const first = this.run.points.findIndex(inStep);
    if (first < 0) this.look(0, this.length, byId("step").value);
    else this.look(first, this.run.points.findLastIndex(inStep) + 1 - first, step);
  }

  zoom(factor) {
    const span = Math.max(FEWEST_POINTS, (this.to - this.from) * factor);
    this.look((this.cursor ?? (this.from + this.to) / 2) - span / 2, span);
  }

  inView(point) {
    return point !== null && point >= this.from && point < this.to;
  }

  moveTo(point) {
    this.cursor = point;
    const span = this.to - this.from;
    if (this.inView(point)) this.readOut(point);
    else this.look(point - span / 2, span);
  }

  // Moves to the first point from `start` on that is set in `wanted`, if there is one.
  seek(wanted, start, direction) {
    for (let point = start; point >= 0 && point < this.length; point += direction) {
      if (wanted[point]) return this.moveTo(point);
    }
  }

  press(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const {passes, ranks} = this.selection;
    const onward = (wanted, by) => {
      const origin = this.cursor ?? (by > 0 ? this.from - 1 : this.to);
      this.seek(wanted, clamp(origin + by, 0, this.length - 1), Math.sign(by));
    };
    const stops = event.shiftKey ? ranks.outcome : passes;
    const leap = Math.ceil((this.to - this.from) / 10);
    const action = {
      "arrowright": () => onward(stops, 1),
      "arrowleft": () => onward(stops, -1),
      "pagedown": () => onward(stops, leap),
      "pageup": () => onward(stops, -leap),
      "home": () => this.seek(stops, 0, 1),
      "end": () => this.seek(stops, this.length - 1, -1),
      "n": () => onward(ranks.finding, 1),
      "p": () => onward(ranks.finding, -1),
      "m": () => this.moveTo(this.chart.peak),
      "s": () => this.lookAtStep(this.run.points[this.cursor ?? this.from][STEP]),
      "+": () => this.zoom(0.5),
      "=": () => this.zoom(0.5),
      "-": () => this.zoom(2),
      "0": () => this.look(0, this.length),
      "enter": () => this.cursor !== null && this.listTrialsAt(this.cursor),
    }[event.key.toLowerCase()];
    if (!action) return;
    event.preventDefault();
    action();
  }

  followPointer() {
    const {frame, chart} = this;
    const brush = byId("brush");
    const xOf = (event) => event.clientX - frame.getBoundingClientRect().left;
    let start = null;
    const dragged = (x) => start !== null && Math.abs(x - start) > CHART.mark / 2;
    const release = () => {
      start = null;
      brush.hidden = true;
    };
    frame.onpointerdown = (event) => {
      if (event.button !== 0) return;
      start = xOf(event);
      frame.setPointerCapture(event.pointerId);
    };
    frame.onpointermove = (event) => {
      const x = xOf(event);
      brush.hidden = !dragged(x);
      if (brush.hidden) return this.readOut(chart.pointNear(x));
      brush.style.left = `${Math.min(start, x)}px`;
      brush.style.width = `${Math.abs(x - start)}px`;
    };
    frame.onpointerup = (event) => {
      const x = xOf(event);
      if (dragged(x)) {
        const first = chart.pointAt(Math.min(start, x));
        this.look(first, Math.max(FEWEST_POINTS, chart.pointAt(Math.max(start, x)) + 1 - first));
      } else if (start !== null) {
        this.moveTo(chart.pointNear(x));
      }
      release();
    };
    frame.onpointercancel = release;
    frame.onpointerleave = () => this.readOut(this.cursor);
  }

  readOut(point) {
    byId("cursor").hidden = point === null;
    if (point === null) {
      fill(byId("readout"),
           element("span.soft", "Point at the timeline, or focus it and press an arrow key."));
      return;
    }
    byId("cursor").style.left = `${this.chart.x(point + 0.5)}px`;
    const row = this.run.points[point];
    const trials = this.selection.trials.filter((trial) => trial.point === point);
    const finding = SCALES.finding[this.selection.ranks.finding[point] - 1];
    const badness = (trial) =>
        rankOf("outcome", trial.outcome) * 10 + rankOf("verdict", trial.verdict);
    const worst = trials.sort((a, b) => badness(b) - badness(a)).slice(0, TRIALS_READ_OUT);
    const none = this.run.planned.some((trial) => trial.point === point) ?
        "Its trials are filtered out." : "Not tried.";
    fill(byId("readout"),
         element("p", element("b", `Point ${grouped(point + 1)}`), ": ", joined(
             `asks for ${sized(row[BYTES])}`, `${sized(row[LIVE])} live`, `step ${row[STEP]}`,
             `micro-batch ${row[MICRO_BATCH]}`)),
         element("p", placeInWords(this.run.places[row[PLACE]])),
         element("p", finding && tag("finding", finding.name), worst.flatMap(trialInBrief),
                 trials.length > worst.length && `and ${trials.length - worst.length} more`,
                 trials.length === 0 && element("span.soft", none)));
  }
}

function trialInBrief({outcome, tool, verdict}) {
  return [" ", tag("outcome", outcome), verdict && ` ${tool}: `, tag("verdict", verdict), " "];
}
