// Turns the embedded JSON into what the page reads. A point is an index into its run's `points`.

const PHASES = ["setup", "forward", "backward", "optimizer_step", "zero_grad", "other"];
const THREADS = ["main", "autograd", "other"];
const [PLACE, BYTES, LIVE, STEP, MICRO_BATCH] = [0, 1, 2, 3, 4];

function readReport() {
  const report = JSON.parse(byId("data").textContent);
  report.runs.forEach(prepareRun);
  report.findings = report.runs.flatMap((run) => run.findings).sort((a, b) => b.rank - a.rank);
  return report;
}

function prepareRun(run) {
  run.trials = run.trials.map((row) => trialOf(run, row));
  run.planned = run.trials.filter((trial) => trial.round === 0);
  for (const finding of run.findings) {
    finding.run = run;
    finding.trials = finding.trials.map((index) => run.trials[index]).filter(Boolean);
    finding.standing = finding.severity === "note" ? "note" : finding.known ? "known" : "new";
    finding.rank = rankOf("finding", finding.standing);
  }
  for (const place of run.places) {
    const {module, op, node, activity, source, site} = place;
    place.words = [moduleName(module), op, node, activity, source, site].join("\n").toLowerCase();
  }
  run.lanes = lanesOf(run);
}

function trialOf(run, row) {
  const [nth, place, step, microBatch, outcome, tool, verdict, answer, detail, shape, round,
         role, fault] = row;
  const text = (index) => run.texts[index] ?? null;
  return {
    nth, step, microBatch, round,
    // A trial can run out of memory beyond the end of the census.
    point: nth >= 1 && nth <= run.points.length ? nth - 1 : null,
    place: run.places[place] ?? null,
    outcome: text(outcome) ?? NOT_FIRED,
    tool: text(tool),
    verdict: text(verdict),
    answer: text(answer),
    detail: text(detail),
    errorShape: text(shape),
    role: text(role),
    fault: text(fault),
  };
}

// One lane of the timeline for each phase and thread that occur together.
function lanesOf(run) {
  const order = (place) =>
      PHASES.indexOf(place.phase) * THREADS.length + THREADS.indexOf(place.thread);
  const examples = new Map(run.places.map((place) => [order(place), place]));
  const orders = [...examples.keys()].sort((a, b) => a - b);
  for (const place of run.places) place.lane = orders.indexOf(order(place));
  return orders.map((each) => examples.get(each)).map(({phase, thread}) => ({phase, thread}));
}
