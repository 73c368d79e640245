# The project's three lanes, and a count of the planned files that are missing.
case $1 in
floor) node --check sqlite.mjs ;;
postgres) node --check postgres.mjs ;;
ui) node --check ui.mjs ;;
missing) for file in sqlite postgres ui; do test -f $file.mjs || echo $file; done | wc -l ;;
esac
