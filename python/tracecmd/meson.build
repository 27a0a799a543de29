# The library is linked in, so that the package works wherever it is copied.
python_module = shared_module('_native', python_sources,
  name_prefix: '',
  name_suffix: 'abi3.so',
  c_args: '-DPROJECT_VERSION="@0@"'.format(meson.project_version()),
  dependencies: [public_static, python_headers.partial_dependency(compile_args: true, includes: true)],
  link_args: [drop_unused, '-Wl,--exclude-libs,ALL'],
  gnu_symbol_visibility: 'hidden',
  install: true,
  install_dir: python_dir / 'tracecmd',
  install_tag: 'python-runtime',
)

package_files = files('__init__.py', '_errors.py',
  '_files.py', '_native.pyi', '_selection.py', '_tables.py',
  '_trace.py', '_fleet.py', '_parquet.py', 'spark.py', 'py.typed')
install_data(package_files, install_dir: python_dir / 'tracecmd', install_tag: 'python-runtime')
foreach file : package_files
  fs.copyfile(file)
endforeach
