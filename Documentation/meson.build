asciidoctor = find_program('asciidoctor', required: get_option('doc'))
if not asciidoctor.found()
  subdir_done()
endif

# A page is NAME.SECTION.adoc. One run makes them all, since starting Ruby costs more than a page.
pages = []
outputs = []
folders = []
foreach line : run_command('list-pages', check: true).stdout().strip().split('\n')
  names = line.split()
  pages += names[0] + '.adoc'
  foreach name : names
    outputs += name
    folders += get_option('mandir') / 'man' + name.split('.')[-1].substring(0, 1)
  endforeach
endforeach

man_pages = custom_target('man-pages',
  input: pages,
  output: outputs,
  command: [
    asciidoctor, '--backend=manpage', '--doctype=manpage',
    '--failure-level=' + (get_option('werror') ? 'WARN' : 'FATAL'),
    '--attribute=manmanual=trace-cmd', '--attribute=mansource=trace-cmd ' + meson.project_version(),
    '--destination-dir=@OUTDIR@', '@INPUT@',
  ],
  install: true,
  install_dir: folders,
)
alias_target('doc', man_pages)
