import pytest

from nirb_tools.book.sources import lay_out


@pytest.fixture(scope="session")
def tiny_book(tmp_path_factory):
    """Lay out a book of one chapter with this source, and of the named pages."""

    def make(chapter, pages=()):
        lay_out(folder := tmp_path_factory.mktemp("book"))
        for path in folder.glob("notebooks/[0-9]*"):
            path.unlink()
        (folder / "notebooks/01_tiny.py").write_text(chapter, "utf-8")
        contents = "format: jb-book\nroot: notebooks/01_tiny\n"
        if pages:
            contents += "chapters:\n" + "".join(f"- file: book/{page}\n" for page in pages)
        (folder / "book/_toc.yml").write_text(contents)
        return folder

    return make
