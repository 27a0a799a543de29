unit_sources = files(
  'datagrams.c',
  'messages.c',
  'sync.c',
)
