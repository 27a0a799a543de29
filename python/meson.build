python = import('python').find_installation(required: get_option('python'))
if not python.found()
  subdir_done()
endif
python_headers = python.dependency(required: get_option('python'), include_type: 'system')
if not python_headers.found() or python.language_version().version_compare('< 3.9')
  assert(not get_option('python').enabled(), 'the Python module needs Python 3.9 or later')
  subdir_done()
endif

python_dir = get_option('pythondir')
if python_dir == ''
  python_dir = run_command(python, files('site_folder.py'), get_option('prefix'),
    check: true).stdout().strip()
endif
python_sources = files(
  'native/call.c', 'native/columns.c', 'native/event.c', 'native/input.c', 'native/module.c',
  'native/convert.c', 'native/query.c', 'native/reader.c', 'native/arrow.c',
)
subdir('tracecmd')
