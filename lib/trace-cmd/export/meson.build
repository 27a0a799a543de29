core_sources += files(
  'columns.c',
  'csv.c',
  'ctf-metadata.c',
  'ctf.c',
  'export.c',
  'flame-svg.c',
  'flame.c',
  'folder.c',
  'json.c',
  'perfetto-events.c',
  'perfetto-tracks.c',
  'perfetto.c',
)
