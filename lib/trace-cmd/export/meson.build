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
  'pprof.c',
)

core_sources += custom_target('viewer-files',
  input: meson.project_source_root() / 'viewer/embed.py',
  output: 'viewer-files.c',
  depfile: 'viewer-files.d',
  command: [find_program('python3'), '@INPUT@', '@OUTPUT@', '@DEPFILE@'],
)
