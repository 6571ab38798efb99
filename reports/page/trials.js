// The table of the chosen run's planned trials.

const TRIALS_PER_PAGE = 25;

function showTrials(page, {run, trials}) {
  const any = (field) => run.planned.some((trial) => trial[field]);
  const [tools, details] = [any("tool"), any("detail")];
  const shapes = run.planned.some((trial) => trial.errorShape !== run.planned[0].errorShape);
  const headings = ["point", "step", "phase", "module", "operator", shapes && "error shape",
                    "outcome", ...tools ? ["tool", "answer"] : [], details && "ending"];
  const cell = (...children) => element("td", ...children);
  const soft = (text) => text && element("div.soft", text);
  const row = (trial) => {
    const {place, detail, microBatch} = trial;
    return element(
        "tr", cell(pointLink(page, run, trial)),
        cell(place && trial.step, soft(microBatch > 0 && `micro-batch ${microBatch}`)),
        cell(place?.phase, soft(place?.thread)),
        cell(moduleName(place?.module) ?? "\u2013", soft(place?.source?.split("/").at(-1))),
        cell(place?.op ?? "\u2013", soft(place?.node)),
        shapes && cell(trial.errorShape),
        cell(tag("outcome", trial.outcome)),
        tools && [cell(element("div", trial.tool), tag("verdict", trial.verdict)),
                  cell(trial.answer)],
        details && cell(detail && element("details", element("summary", "show"),
                                          element("pre", detail))));
  };
  fill(byId("trials-count"), shownOf(trials.length, run.planned.length, "trial"),
       page.report.runs.length > 1 && ` of ${run.title}`);
  fill(byId("trials"), trials.length > 0 && paged(
      trials, TRIALS_PER_PAGE, "Page",
      (some) => element("div.scrolls", table(headings, some.map(row)))));
}

function pointLink(page, run, {nth, point}) {
  if (point === null) return nth && grouped(nth);
  const link = button(grouped(nth), () => page.showPoint(run, point), "button.link");
  return withAttributes(link, {"aria-label": `Show point ${nth} on the timeline`});
}
