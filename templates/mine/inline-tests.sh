# Puts a cell's hidden Rust test modules, which lie in hidden/CELL, into the source files of the same paths.
# The tests that those files hold are turned off first, so a solution's own tests neither count nor get in the way.
hidden=$TRIAL_INPUTS/hidden/$TRIAL_CELL
[ -d "$hidden" ] || exit 0
(cd "$hidden" && find . -type f) | while IFS= read -r file; do
  case $file in
    */tests.rs) code= ;;
    *)
      # A file that the solution lacks stays empty, and its tests are then missing from the report.
      [ -f "$file" ] || continue
      code=$(awk '
        { sub(/^[ \t]*#\[([a-z_]+::)*test\]/, "#[cfg(any())]"); lines[NR] = $0 }
        /^#\[cfg\((test|all\(test,.*\))\)\]/ { marked = NR }
        marked && /^(#\[.*\] *)?(pub(\([a-z]+\))? )?mod / { lines[marked] = "#[cfg(any())] " lines[marked] }
        !/^(#\[.*\]|\/\/.*)?[ \t\r]*$/ { marked = 0 }
        END { for (line = 1; line <= NR; line++) print lines[line] }
      ' "$file") || exit 1
      ;;
  esac
  mkdir -p "$(dirname "$file")" && rm -f "$file" && { printf '%s\n' "$code" && cat "$hidden/$file"; } > "$file" || exit 1
done
