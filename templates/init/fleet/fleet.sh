# A scripted stand-in for a fleet: one worker that runs $TRIAL_STATE/job.sh whenever there is one.
report() {
  echo "[{\"id\": \"worker\", \"state\": \"$1\"}]" > "$TRIAL_STATE/workers.tmp"
  mv "$TRIAL_STATE/workers.tmp" "$TRIAL_STATE/workers.json"
}

report idle
while sleep 0.2; do
  test -f "$TRIAL_STATE/job.sh" || continue
  report working
  sleep 1
  if sh "$TRIAL_STATE/job.sh"; then state=done; else state=blocked; fi
  rm "$TRIAL_STATE/job.sh"
  report "$state"
done
