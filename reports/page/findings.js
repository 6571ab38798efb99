// The findings of all runs. Each opens to its trials one by one: truth against answer.

const FINDINGS_PER_PAGE = 20;
const STANDINGS = {new: "New error", known: "Known error", note: "Note"};

function showFindings(page, {run, findings, admits}) {
  // New errors come first, whichever run they are in; then the rest of the chosen run.
  const weight = (finding) => (finding.standing === "new") * 2 + (finding.run === run);
  const ordered = [...findings].sort((a, b) => weight(b) - weight(a));
  const all = page.report.findings.length;
  fill(byId("findings-count"), all === 0 ? "none" : shownOf(findings.length, all, "finding"),
       page.report.runs.length > 1 && " in all runs");
  fill(byId("findings"), paged(ordered, FINDINGS_PER_PAGE, "Page",
                               (some) => some.map((each) => findingView(page, each, admits))));
}

function findingView(page, finding, admits) {
  const view = element("details.finding", element(
      "summary", icon(markOf("finding", finding.standing)),
      element("b", `${STANDINGS[finding.standing]}: ${finding.title}`), " ",
      element("span.soft", joined(
          finding.trials.length > 0 && counted(finding.trials.length, "trial"),
          page.report.runs.length > 1 && finding.run.title))));
  const build = () => {
    if (view.open && view.children.length === 1) view.append(findingBody(page, finding, admits));
  };
  // It stays open while the filters change.
  view.open = finding.open;
  view.ontoggle = () => {
    finding.open = view.open;
    build();
  };
  build();
  return view;
}

function findingBody(page, finding, admits) {
  const trials = finding.trials.filter(admits);
  const list = finding.trials.some((trial) => trial.round === 0) ?
      [button("List its trials", () => page.listTrialsOf(finding))] : [];
  return element(
      "div", element("p", element("b", finding.what), " ", finding.where[0]),
      finding.where.length > 1 && element("pre.scrolls", finding.where.slice(1).join("\n")),
      element("p.message", finding.message),
      trials.length > 0 &&
          paged(trials, 1, "Trial", ([trial]) => sides(page, finding.run, trial), ...list),
      finding.replay && replayView(finding.replay));
}

function sides(page, run, trial) {
  const {place} = trial;
  const side = (title, ...rows) => element("div", element("h3", title), element(
      "dl", rows.filter(([, ...values]) => present(values).length > 0)
          .flatMap(([name, ...values]) => [element("dt", name), element("dd", ...values)])));
  return element(
      "div.sides",
      place && side(
          "Truth",
          ["phase", `${place.phase}, on the ${place.thread} thread`],
          ["module", moduleName(place.module)],
          ["operator", operatorName(place)],
          ["source", place.source && element("code", place.source)],
          ["point", trial.nth && [pointLink(page, run, trial), " \u00b7 "],
           joined(`step ${trial.step}`, `micro-batch ${trial.microBatch}`, `site ${place.site}`)]),
      side(trial.verdict ? `Answer of ${trial.tool}` : "What followed",
           ["said", trial.answer],
           ["verdict", tag("verdict", trial.verdict)],
           ["outcome", tag("outcome", trial.outcome),
            trial.role === "reference" && " (in a reference trial)"],
           ["fault", trial.fault !== "once" && trial.fault],
           ["error shape", trial.errorShape],
           ["ending", trial.detail && element("pre", trial.detail)]));
}

function replayView(command) {
  const code = element("code", command);
  const said = withAttributes(element("span.soft"), {role: "status"});
  async function copy() {
    try {
      await navigator.clipboard.writeText(command);
      fill(said, "Copied");
    } catch {
      // Browsers keep the clipboard from pages that are served over plain HTTP.
      getSelection().selectAllChildren(code);
      fill(said, "Selected: press Ctrl+C");
    }
  }
  return element("div.replay", element("h3", "Replay"), code, said, button("Copy", copy));
}
