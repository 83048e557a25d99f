py.install_sources(
  '_table.py',
  subdir: 'tensorops',
)

subdir('_core')
