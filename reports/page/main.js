// Ties the parts together. The build joins these files in alphabetical order, so at its top level
// none may use another.

class Page {
  constructor(report) {
    this.report = report;
    showVerdict(report);
    showBoard(report.board);
    this.filters = new Filters(report, () => this.refresh());
    this.timeline = new Timeline((point) => this.listTrialsAt(point));
    offerRuns(report.runs, (run) => this.choose(run));
    if (report.findings.length > 0) report.findings[0].open = true;
    const urgencies = report.runs.map((run) => standingOf(run).urgency);
    if (report.runs.length > 0) this.choose(report.runs[urgencies.indexOf(Math.max(...urgencies))]);
  }

  choose(run, only = null) {
    this.run = run;
    showRun(this.report.runs, run);
    this.filters.restrict(only);
  }

  refresh() {
    const selection = this.filters.select(this.report, this.run);
    this.timeline.show(selection);
    showFindings(this, selection);
    showTrials(this, selection);
  }

  showPoint(run, point) {
    if (run !== this.run) this.choose(run);
    this.timeline.moveTo(point);
    byId("timeline").focus();
  }

  listTrialsAt(point) {
    const trials = new Set(this.run.trials.filter((trial) => trial.point === point));
    this.filters.restrict({label: `point ${grouped(point + 1)}`, trials});
    byId("trials-title").focus();
  }

  listTrialsOf(finding) {
    this.choose(finding.run, {label: "one finding", trials: new Set(finding.trials), finding});
    byId("trials-title").focus();
  }
}

addEventListener("DOMContentLoaded", () => new Page(readReport()));
