core_sources += files(
  'analyses.c',
  'events.c',
  'folds.c',
  'functions.c',
  'groups.c',
  'lookup.c',
  'module.c',
  'plan.c',
  'query.c',
  'rows.c',
  'spans.c',
  'table.c',
)
