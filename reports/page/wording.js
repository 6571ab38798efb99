// Numbers and places in words.

const UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];

const grouped = (number) => number.toLocaleString("en-US");
const counted = (number, noun) => `${grouped(number)} ${noun}${number === 1 ? "" : "s"}`;
const joined = (...parts) => present(parts).join(" \u00b7 ");
const moduleName = (module) => module === "" ? "(root)" : module;
const operatorName = ({op, node, activity}) => joined(op, node, activity !== "op" && activity);

function shownOf(shown, all, noun) {
  return shown === all ? counted(all, noun) : `${grouped(shown)} of ${counted(all, noun)}`;
}

function sized(bytes) {
  const unit = clamp(Math.floor(Math.log2(bytes) / 10), 0, UNITS.length - 1) || 0;
  return `${Number((bytes / 1024 ** unit).toFixed(2))} ${UNITS[unit]}`;
}

function placeInWords(place) {
  return joined(place.phase, place.module !== null && `module ${moduleName(place.module)}`,
                operatorName(place), `${place.thread} thread`, place.source);
}
