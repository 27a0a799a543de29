api_sources = files(
  'boundary.c', 'columns.c', 'copy.c', 'cursor.c', 'events.c', 'formatter.c', 'input.c',
  'metadata.c', 'page-cache.c', 'peers.c', 'query.c', 'reader.c', 'recording.c', 'records.c',
  'convert.c', 'rules.c', 'selection.c', 'tep.c', 'walk.c', 'writer.c',
  'arrow.c', 'arrow-query.c', 'arrow-table.c',
)

# The release of libtracecmd whose calls this one has; programs ask pkg-config for it.
library_version = '1.5.5'
public_includes = include_directories('../include')

api_objects = static_library('api', api_sources,
  include_directories: public_includes,
  implicit_include_directories: false,
  dependencies: core,
  gnu_symbol_visibility: 'hidden',
  pic: true,
)

shared_api = shared_library('tracecmd',
  link_whole: api_objects,
  dependencies: core,
  link_args: [
    drop_unused, '-Wl,--exclude-libs,libiberty.a',
    '-Wl,--version-script=' + meson.current_source_dir() / 'libtracecmd.map',
  ],
  link_depends: 'libtracecmd.map',
  version: library_version,
  install: true,
)
static_api = static_library('tracecmd', link_whole: [api_objects, core_library], install: true)

# For code in this tree that makes public calls. It sees only the public headers through this.
public_static = declare_dependency(
  link_with: [api_objects, core_library],
  include_directories: public_includes,
  dependencies: libraries,
)

install_headers(
  '../include/trace-cmd.h', '../include/trace-cmd-base.h', '../include/trace-cmd-read.h',
  '../include/trace-cmd-record.h', '../include/trace-cmd-write.h',
  '../include/trace-cmd-arrow.h',
  subdir: 'trace-cmd',
)

# Plain flags, since Requires.private would make every user install those development packages.
static_needs = ['-lzstd', '-lz', '-lm', '-ldl', '-pthread']
foreach name, library : {
  'audit': audit, 'bpf': bpf, 'dw': elfutils[0], 'elf': elfutils[1], 'iberty': iberty,
  'lzma': lzma, 'sqlite3': sqlite,
}
  static_needs += library.found() ? ['-l' + name] : []
endforeach
import('pkgconfig').generate(shared_api,
  name: 'libtracecmd',
  filebase: 'libtracecmd',
  description: 'Reads, writes and records trace.dat files',
  version: library_version,
  requires: ['libtracefs', 'libtraceevent'],
  libraries_private: static_needs,
  subdirs: ['trace-cmd', '.'],
)
