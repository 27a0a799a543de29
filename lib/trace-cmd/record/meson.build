core_sources += files(
  'cpu-files.c',
  'flight.c',
  'live.c',
  'profile-plan.c',
  'recorder.c',
  'remote.c',
  'workload.c',
)
