title: Non-intrusive reduced basis methods in geoscience
author: the NIRB book's contributors
copyright: "2026"
only_build_toc_files: true
bibtex_bibfiles: [book/references.bib]

# `nirb book` runs the chapters before it renders them.
execute:
  execute_notebooks: "off"

parse:
  myst_enable_extensions: [amsmath, colon_fence, deflist, dollarmath]

html:
  home_page_in_navbar: true

sphinx:
  config:
    # Jupyter Book's own list also has sphinx_thebe, whose script fails on every page.
    extensions:
      - sphinx_togglebutton
      - sphinx_copybutton
      - myst_nb
      - jupyter_book
      - sphinx_comments
      - sphinx_external_toc
      - sphinx_design
      - sphinx_book_theme
      - sphinxcontrib.bibtex
      - sphinx.ext.autodoc
      - sphinx.ext.napoleon
      - sphinx_exercise
      - sphinx-mathjax-offline
    html_static_path: [book/_static, notebooks/assets]
    html_css_files: [book.css]
    html_js_files: [download.js, theme.js]
    html_context: {default_mode: auto}
    autodoc_typehints: none
    napoleon_use_param: false
    autodoc_member_order: bysource
    bibtex_reference_style: author_year
    myst_heading_anchors: 3
    nb_render_markdown_format: myst
    # "Figure 2.3" is ours, and "Fig. 3" a paper's.
    numfig_format: {figure: "Figure %s"}
    html_theme_options:
      logo: {text: NIRB in geoscience}
      use_fullscreen_button: false
      navbar_persistent: []
