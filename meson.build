project('trace-cmd', 'c',
  version: '3.4.0',
  license: 'LGPL-2.1-or-later',
  meson_version: '>= 0.64',
  default_options: ['c_std=gnu11', 'warning_level=2', 'optimization=2', 'debug=true'],
)

cc = meson.get_compiler('c')
fs = import('fs')

audit = dependency('audit', required: get_option('audit'))
bpf = dependency('libbpf', required: get_option('bpf'))
elfutils = [
  dependency('libdw', version: '>= 0.175', required: get_option('elf')),
  dependency('libelf', required: get_option('elf')),
]
iberty = cc.find_library('iberty', has_headers: 'libiberty/demangle.h',
  required: get_option('demangle'))
kdumpfile = dependency('libkdumpfile', version: '>= 0.5.1', required: get_option('kdumpfile'))
lzma = dependency('liblzma', required: get_option('lzma'))
openssl = dependency('openssl', version: '>= 3.0', required: get_option('openssl'))
sqlite = dependency('sqlite3', version: '>= 3.38', required: get_option('sqlite'))
traceevent = dependency('libtraceevent', include_type: 'system')
libraries = [
  audit, bpf, elfutils, iberty, lzma, sqlite, traceevent,
  dependency('libtracefs', include_type: 'system'),
  dependency('libzstd'),
  dependency('zlib'),
  dependency('threads'),
  cc.find_library('dl', required: false),
  cc.find_library('m', required: false),
]
# Loaded on first use: see base/shared-library.h.
libraries += get_option('prefer_static') ? kdumpfile : kdumpfile.partial_dependency(compile_args: true)
libraries += get_option('prefer_static') ? openssl : openssl.partial_dependency(compile_args: true)

add_project_arguments(
  '-D_GNU_SOURCE', '-Wshadow', '-Wmissing-prototypes', '-Wstrict-prototypes', '-Wvla',
  '-ffunction-sections', '-fdata-sections',
  '-DTC_HAVE_AUDIT=@0@'.format(audit.found().to_int()),
  '-DTC_HAVE_BPF=@0@'.format(bpf.found().to_int()),
  '-DTC_HAVE_DEMANGLE=@0@'.format(iberty.found().to_int()),
  '-DTC_HAVE_ELF=@0@'.format((elfutils[0].found() and elfutils[1].found()).to_int()),
  '-DTC_HAVE_LZMA=@0@'.format(lzma.found().to_int()),
  '-DTC_HAVE_SQLITE=@0@'.format(sqlite.found().to_int()),
  language: 'c',
)
# Pairing neighbouring fields into one wide load stalls when they were just stored one by one.
add_project_arguments(cc.get_supported_arguments('-fno-tree-slp-vectorize'), language: 'c')
# Not for the unit tests: Criterion keeps them in sections that nothing refers to.
drop_unused = '-Wl,--gc-sections'
if get_option('fuzzers')
  add_project_arguments('-fsanitize=fuzzer-no-link', language: 'c')
  add_project_link_arguments('-fsanitize=fuzzer-no-link', language: 'c')
endif

subdir('lib/trace-cmd')
subdir('lib/trace-cmd/api')
subdir('lib/plugins')
subdir('trace-cmd')
subdir('python')
subdir('Documentation')
subdir('packaging')
subdir('tests')
