# sh in-folder.sh FOLDER COMMAND FILE...
# Runs COMMAND in FOLDER, with the FILEs that lie there as its "$@", and adds its report to $TRIAL_REPORT.
folder=$1 command=$2
shift 2
given=$#
for file; do
  shift
  case $file in "$folder"/*) set -- "$@" "${file#"$folder"/}" ;; esac
done
[ $# -gt 0 ] || [ $given = 0 ] || exit 0

part=$TRIAL_REPORT.part
cd "./$folder" && TRIAL_REPORT=$part sh -c "$command" sh "$@"
code=$?
if [ -f "$part" ]; then
  cat "$part" >> "$TRIAL_REPORT"
  rm "$part"
fi
exit $code
