unit_sources = files(
  '../../../trace-cmd/cli/tables.c',
  'percentile.c',
  'spans.c',
  'table.c',
)
