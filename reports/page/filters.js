// The filters, and what passes them.

class Filters {
  // Set from a point or a finding: {label, trials, finding}. Only those trials pass.
  only = null;

  constructor(report, changed) {
    this.fields = byId("filters").elements;
    this.changed = changed;
    const seen = {phase: new Set(), thread: new Set(), tool: new Set()};
    for (const run of report.runs) {
      for (const {phase, thread} of run.lanes) {
        seen.phase.add(phase);
        seen.thread.add(thread);
      }
      for (const trial of run.trials) seen.tool.add(trial.tool);
      for (const finding of run.findings) seen.tool.add(finding.tool);
    }
    seen.tool.delete(null);
    const plain = (names) => names.map((name) => ({name}));
    this.offer("phase", plain(PHASES.filter((phase) => seen.phase.has(phase))));
    this.offer("thread", plain(THREADS.filter((thread) => seen.thread.has(thread))));
    this.offer("outcome", SCALES.outcome);
    this.offer("tool", plain([...seen.tool].sort()));
    this.offer("verdict", seen.tool.size > 0 ? SCALES.verdict : []);
    byId("filters").oninput = changed;
    byId("filters").onsubmit = (event) => event.preventDefault();
    byId("clear").onclick = () => {
      byId("filters").reset();
      this.restrict(null);
    };
    byId("only").onclick = () => {
      byId("clear").focus();
      this.restrict(null);
    };
  }

  offer(name, choices) {
    fill(this.fields[name], new Option("all", ""),
         choices.map((choice) => new Option(wordOf(choice), choice.name)));
    this.fields[name].parentElement.hidden = choices.length === 0;
  }

  restrict(only) {
    this.only = only;
    fill(byId("only"), only && `Only ${only.label} \u00d7`).hidden = !only;
    this.changed();
  }

  // Predicates for the filters as they stand.
  tests() {
    const [phase, thread, outcome, tool, verdict, text] =
        ["phase", "thread", "outcome", "tool", "verdict", "text"]
            .map((name) => this.fields[name].value);
    const words = present(text.toLowerCase().split(/\s+/));
    const only = this.only;
    const allows = (wanted, value) => wanted === "" || wanted === value;
    const place = (each) => allows(phase, each?.phase) && allows(thread, each?.thread) &&
        words.every((word) => each?.words.includes(word));
    const trial = (each) => allows(outcome, each.outcome) && allows(tool, each.tool) &&
        allows(verdict, each.verdict) && (!only || only.trials.has(each)) && place(each.place);
    const finding = (each) => {
      if (only?.finding && only.finding !== each) return false;
      if (each.trials.length > 0) return each.trials.some(trial);
      return allows(phase, each.phase) && allows(tool, each.tool) &&
          !(thread || outcome || verdict || words.length > 0 || only);
    };
    return {place, trial, finding, untried: !(outcome || tool || verdict || only)};
  }

  // What passes in `run`, and the findings of all runs. For each point, `passes` says whether it
  // does, and `ranks` holds its worst mark on each scale.
  select(report, run) {
    const tests = this.tests();
    const perPoint = () => new Uint8Array(run.points.length);
    const passes = perPoint();
    const ranks = {outcome: perPoint(), verdict: perPoint(), finding: perPoint()};
    const raise = (scale, point, rank) => {
      if (point === null) return;
      passes[point] = 1;
      ranks[scale][point] = Math.max(ranks[scale][point], rank);
    };
    if (tests.untried) {
      const places = run.places.map(tests.place);
      run.points.forEach((row, point) => passes[point] = places[row[PLACE]]);
    }
    const trials = run.planned.filter(tests.trial);
    for (const trial of trials) {
      raise("outcome", trial.point, rankOf("outcome", trial.outcome));
      raise("verdict", trial.point, rankOf("verdict", trial.verdict));
    }
    const findings = report.findings.filter(tests.finding);
    for (const finding of findings.filter((each) => each.run === run)) {
      for (const trial of finding.trials.filter(tests.trial)) {
        raise("finding", trial.point, finding.rank);
      }
    }
    return {run, trials, findings, passes, ranks, admits: tests.trial};
  }
}
