core_sources += files(
  'csv.c',
  'ctf-metadata.c',
  'ctf.c',
  'export.c',
  'flame-folded.c',
  'flame-svg.c',
  'folder.c',
  'json.c',
  'perfetto-events.c',
  'perfetto-markers.c',
  'perfetto-tracks.c',
  'perfetto.c',
)
