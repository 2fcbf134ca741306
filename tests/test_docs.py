import re
import runpy
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_settings_page_is_made_from_the_declarations():
    page = runpy.run_path(str(ROOT / "scripts" / "settings_page.py"))["page"]()
    assert (ROOT / "docs" / "settings.md").read_text() == page + "\n"


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    pages = list((ROOT / "docs").glob("*.md"))
    for page in [ROOT / "README.md", *pages]:
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), (page, target)
    assert all(f"docs/{page.name}" in (ROOT / "README.md").read_text() for page in pages)
