#!/usr/bin/env bash
#SBATCH --job-name=oomfuzz
#SBATCH --nodes=1
#SBATCH --ntasks=1
#SBATCH --requeue
#SBATCH --open-mode=append
#
# Spreads one sweep over a Slurm cluster. Run by a user, it submits itself twice: as a job array
# whose tasks each run a shard, and as a job that waits for the array and merges the shards. It is
# one file because Slurm copies a batch script to the node without its neighbours.
set -euo pipefail

usage() {
  cat <<'TEXT'
usage: sweep.sbatch --shards N --folder FOLDER [OPTIONS] [SBATCH OPTIONS] -- oomfuzz ARGS...

  --shards N             how many tasks share the sweep
  --folder FOLDER        for the reports and logs; every node must see it
  --baseline FILE        known findings, for the merge
  --merge-option OPTION  an sbatch option for the merge job alone; repeats
  --wait                 wait for the merge, show its report and exit with its status

Other options before -- go to sbatch, for both jobs. Write each as one word: --time=30.
TEXT
}

fail() {
  echo "sweep.sbatch: $*" >&2
  exit 2
}

# A finished trial is in the report, its journal or both, and its duration tells it from the others.
finished_in() { { grep -sho '"seconds":[0-9.e-]*' "$1" "$1.journal" || true; } | sort -u | wc -l; }

# run_shard SHARDS FOLDER COMMAND ARGS...
run_shard() {
  local shards=$1 report=$2/shard-$SLURM_ARRAY_TASK_ID.json command=$3
  shift 3
  local task=${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID before sweep status=0 out_of_time=""
  before=$(finished_in "$report")
  "$command" --shard "$SLURM_ARRAY_TASK_ID/$shards" --resume "$report" "$@" &
  sweep=$!
  trap 'out_of_time=yes; kill -TERM "$sweep" 2>/dev/null || true' USR1
  trap 'kill -TERM "$sweep" 2>/dev/null || true' TERM
  # A trapped signal ends `wait` while the sweep is still saving its report.
  while kill -0 "$sweep" 2>/dev/null; do wait "$sweep" || true; done
  wait "$sweep" || status=$?
  [[ $status != [013] ]] || touch "${report%.json}.done"

  # A task that no longer counts as running has been requeued already, or cancelled for good.
  if [[ $status == 137 || ($out_of_time && $status -gt 128) ]] &&
    [ "$(squeue --noheader --jobs="$task" --format=%T)" = RUNNING ]; then
    # A task that got nowhere would get nowhere again, for ever.
    if [ "$(finished_in "$report")" -gt "$before" ]; then
      echo "sweep.sbatch: requeueing shard $SLURM_ARRAY_TASK_ID"
      scontrol requeue "$task"
    else
      echo "sweep.sbatch: not requeued, as it made no progress. Raise --time or --mem." >&2
    fi
  fi
  exit "$status"
}

# merge_shards SHARDS FOLDER COMMAND OPTIONS...
merge_shards() {
  local shards=$1 folder=$2 command=$3 reports=() unfinished=() shard
  shift 3
  for ((shard = 1; shard <= shards; shard++)); do
    reports+=("$folder/shard-$shard.json")
    # A task that refused to resume has left the report of an earlier submission.
    [ -e "$folder/shard-$shard.done" ] || unfinished+=("shard-$shard.log")
  done
  [ ${#unfinished[@]} = 0 ] || fail "some shards did not finish. See ${unfinished[*]} in $folder."
  exec "$command" merge --json "$folder/report.json" --html "$folder/report.html" \
    --junit "$folder/report.xml" "$@" "${reports[@]}"
}

submit() {
  local shards="" folder="" wait="" for_both=() for_merge=() judging=() command
  while [ "${1:---}" != -- ]; do
    case $1 in
      --shards=* | --folder=* | --baseline=* | --merge-option=*)
        set -- "${1%%=*}" "${1#*=}" "${@:2}"
        continue
        ;;
      --shards | --folder | --baseline | --merge-option)
        [ "${2:---}" != -- ] || fail "$1 needs a value."
        case $1 in
          --shards) shards=$2 ;;
          --folder) folder=$2 ;;
          --baseline) judging=(--baseline "$2") ;;
          --merge-option) for_merge+=("$2") ;;
        esac
        shift
        ;;
      --wait) wait=yes ;;
      -h | --help) usage && exit ;;
      -*) for_both+=("$1") ;;
      *) fail "'$1' is no option. Write sbatch options as --name=value, and -- before oomfuzz." ;;
    esac
    shift
  done
  [[ $shards =~ ^[1-9][0-9]*$ ]] || fail "--shards needs a number from 1. See --help."
  [ -n "$folder" ] || fail "--folder is missing. See --help."
  [[ $folder != *\\* ]] || fail "Slurm cannot log to a folder with a backslash in its name."
  [ ${#judging[@]} = 0 ] || [ -r "${judging[1]}" ] || fail "cannot read ${judging[1]}."
  [ $# -ge 3 ] || fail "the oomfuzz command and its arguments must follow --. See --help."
  command=$(command -v -- "$2") || fail "$2 was not found. Give its path, or put it on PATH."
  command -v sbatch >/dev/null || fail "sbatch was not found. Run this on a login node."
  shift 2

  mkdir -p -- "$folder"
  folder=$(realpath -- "$folder")
  # An earlier submission's verdict must not pass for this one's.
  rm -f "$folder"/report.{json,html,xml} "$folder/merge.log" "$folder"/shard-*.done

  local logs=${folder//%/%%} array merge status=0
  array=$(sbatch --parsable --signal=B:USR1@60 "${for_both[@]}" --array="1-$shards" \
    --output="$logs/shard-%a.log" "$0" run-shard "$shards" "$folder" "$command" "$@")
  array=${array%%;*}
  echo "Job $array runs $shards shards in $folder"

  # After any end, not only success: a shard with findings exits 1.
  merge=$(sbatch --parsable --job-name=oomfuzz-merge "${for_both[@]}" "${for_merge[@]}" \
    ${wait:+--wait} --dependency="afterany:$array" --output="$logs/merge.log" \
    "$0" merge-shards "$shards" "$folder" "$command" "${judging[@]}") || status=$?
  if [ -z "$merge" ]; then
    scancel "$array"
    fail "the merge job was refused, so job $array was cancelled."
  elif [ -z "$wait" ]; then
    echo "Job ${merge%%;*} merges them into $folder/report.json"
  else
    cat "$folder/merge.log" || fail "the merge job ${merge%%;*} did not run."
  fi
  exit "$status"
}

case ${1:-} in
  run-shard) run_shard "${@:2}" ;;
  merge-shards) merge_shards "${@:2}" ;;
  *) submit "$@" ;;
esac
