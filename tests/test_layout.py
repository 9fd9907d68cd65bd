"""Rules of docs/architecture.md that import-linter can't state."""

import re
from graphlib import TopologicalSorter
from pathlib import Path

import grimp

PACKAGE = Path(__file__).resolve().parents[1] / "tfcvae"
_TEST_OF_A_MODALITY = re.compile(
    r"(\.kind|\.modality) (==|!=|in|not in) [(\[{]?\"(images|backbone|features|table|text)\""
)


def test_no_files_import_each_other_in_a_circle():
    """Imports inside functions count, and so do those for type checking."""
    graph = grimp.build_graph("tfcvae", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) > 100


def test_no_code_asks_which_modality_it_has():
    files = [path for path in PACKAGE.rglob("*") if path.suffix in (".py", ".html")]
    assert _TEST_OF_A_MODALITY.search('if schema.kind == "images":')
    assert not [path for path in files if _TEST_OF_A_MODALITY.search(path.read_text("utf-8"))]
