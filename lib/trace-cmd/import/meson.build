core_sources += files(
  'ctf/ctf.c',
  'ctf/decode.c',
  'ctf/folder.c',
  'ctf/names.c',
  'ctf/type.c',
  'draft.c',
  'import.c',
  'output.c',
  'perf/code.c',
  'perf/file.c',
  'perf/formats.c',
  'perf/perf.c',
  'perf/record.c',
  'sorter.c',
  'text/ahead.c',
  'text/body.c',
  'text/calls.c',
  'text/columns.c',
  'text/graph.c',
  'text/header.c',
  'text/inferred.c',
  'text/kinds.c',
  'text/known-subsystems.c',
  'text/known.c',
  'text/lines.c',
  'text/markup.c',
  'text/pairs.c',
  'text/pattern.c',
  'text/prefix.c',
  'text/scan.c',
  'text/symbols.c',
  'text/syscall.c',
  'text/tally.c',
  'text/text.c',
  'text/timeline.c',
  'text/typed.c',
  'text/types.c',
)
if bpf.found()
  core_sources += kdumpfile.found() ? files('vmcore/memory.c') : files('vmcore/memory-elf.c')
  core_sources += files('vmcore/formats.c', 'vmcore/kallsyms.c', 'vmcore/log.c')
  core_sources += files('vmcore/objects.c', 'vmcore/ring.c', 'vmcore/tasks.c', 'vmcore/types.c')
  core_sources += files('vmcore/types-btf.c', 'vmcore/vmcore.c', 'vmcore/vmlinux.c')
else
  core_sources += files('vmcore/absent.c')
endif

# It is loaded on first use, and loads its own plugins: a static program can do neither.
babeltrace = dependency('babeltrace2', required: get_option('ctf').require(
  not get_option('prefer_static'), error_message: 'libbabeltrace2 cannot be linked statically'))
if babeltrace.found()
  libraries += babeltrace.partial_dependency(compile_args: true)
  core_sources += files('ctf/fields.c', 'ctf/graph.c')
else
  core_sources += files('ctf/absent.c')
endif
