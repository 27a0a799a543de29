plugin_dir = get_option('prefix') / get_option('libdir') / 'trace-cmd/plugins'
# Its releases differ in this.
kdumpfile_abi = ''
if kdumpfile.found() and not get_option('prefer_static')
  library = kdumpfile.get_variable('libdir') / 'libkdumpfile.so'
  real = run_command('readlink', '-f', library, check: true).stdout()
  kdumpfile_abi = real.split('.so.')[-1].split('.')[0].strip()
endif
configure_file(
  input: 'version.h.in',
  output: 'version.h',
  configuration: {
    'VERSION': meson.project_version(),
    'PLUGIN_DIR': plugin_dir,
    'KDUMPFILE_ABI': kdumpfile_abi,
    'STATIC': get_option('prefer_static').to_int(),
  },
)

core_sources = []
subdir('base')
subdir('codec')
subdir('ring')
subdir('schema')
subdir('symbols')
subdir('dat')
subdir('table')
subdir('stream')
subdir('render')
subdir('spans')
subdir('analyze')
subdir('sql')
subdir('export')
subdir('import')
subdir('view')
subdir('kernel')
subdir('capture')
subdir('net')
subdir('record')

# Everything below the public API. The program and the tests link it directly.
core_includes = include_directories('.')
core_library = static_library('core', core_sources,
  include_directories: core_includes,
  dependencies: libraries,
  gnu_symbol_visibility: 'hidden',
  pic: true,
)
core = declare_dependency(
  link_with: core_library,
  include_directories: core_includes,
  dependencies: libraries,
)
