core_sources += files(
  'cpu-files.c',
  'flight.c',
  'profile-plan.c',
  'recorder.c',
  'remote.c',
  'workload.c',
)
