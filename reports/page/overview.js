// The top of the page: the verdict, what went untested, and the choice of run.

function showVerdict({verdict, runs}) {
  const mark = STATUS_MARKS[["passed", "failed"][verdict.status] ?? "untested"];
  document.title = `oomfuzz: ${verdict.line}`;
  byId("banner").style.setProperty("--tone", `var(--${mark.colour})`);
  fill(byId("verdict"), icon(mark), verdict.line);
  fill(byId("problems"), runs.filter((run) => run.problem).map(
      (run) => element("p.problem", element("b", run.title), ": ", run.problem)));
}

// How a run stands, as a mark and in words. The higher its `urgency`, the sooner it is shown.
function standingOf(run) {
  const count = (standing) => run.findings.filter((each) => each.standing === standing).length;
  const fired = run.planned.filter((trial) => trial.outcome !== NOT_FIRED).length;
  const [urgency, mark, words] =
      count("new") > 0 ? [4, STATUS_MARKS.failed, counted(count("new"), "new error")] :
      run.gone.length > 0 ? [3, STATUS_MARKS.failed, `${grouped(run.gone.length)} gone`] :
      run.problem ? [2, STATUS_MARKS.untested, "has a problem"] :
      count("known") > 0 ?
          [1, markOf("finding", "known"), counted(count("known"), "known error")] :
      fired === 0 ? [0, markOf("outcome", NOT_FIRED), null] :
      [0, STATUS_MARKS.passed, "no error"];
  return {urgency, mark, words: joined(words, `${grouped(fired)} fired`)};
}

function offerRuns(runs, choose) {
  byId("runs").hidden = runs.length < 2;
  fill(byId("runs"), runs.map((run) => {
    const {mark, words} = standingOf(run);
    return button([element("b", run.title), " ", element("span.tag", icon(mark), words)],
                  () => choose(run));
  }));
}

function showRun(runs, run) {
  [...byId("runs").children].forEach(
      (each, index) => each.setAttribute("aria-current", runs[index] === run));
  fill(byId("run"), withAttributes(element("h2", run.title), {id: "run-title"}),
       element("dl", run.summary.map(
           ([label, text]) => element("div", element("dt", label), element("dd", text)))),
       run.gone.map((text) => element("p.problem", text)),
       run.notes.map((text) => element("p", element("b", "Note: "), text)));
}
